#include "engine/python/capture/path.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace jitscope::python {

Location Path::location() const {
  Location location;
  for (const Frame& frame : frames) location.push_back(frame.current);
  return location;
}

FloatFlags Path::ignored_errors() const {
  FloatFlags ignored = 0;
  for (const Frame& frame : frames) {
    // Each block keeps its `__exit__` there.
    for (Var item : frame.stack) {
      const auto* method = item == nullptr ? nullptr : std::get_if<var::Method>(&item->state);
      const auto* rules = method == nullptr ? nullptr : std::get_if<var::ErrorState>(&method->self->state);
      if (rules != nullptr && rules->is_entered) ignored |= rules->ignored;
    }
  }
  return ignored;
}

void Path::for_each_root(const std::function<void(Var&)>& visit) {
  for (Frame& frame : frames) {
    for (Var& local : frame.locals) visit(local);
    for (Var& item : frame.stack) visit(item);
  }
  for (AttributeStore& store : stores) visit(store.value);
}

bool Path::reaches(Var variable, const std::function<bool(Var)>& is_sought) const {
  std::set<Var> seen;
  for (Vars pending{variable}; !pending.empty();) {
    Var next = pending.back();
    pending.pop_back();
    if (next == nullptr || !seen.insert(next).second) continue;
    if (is_sought(next)) return true;
    if (!next->slot) std::ranges::copy(parts_of(state_of(next)), std::back_inserter(pending));
  }
  return false;
}

void Path::save_contents() {
  contents.clear();
  std::set<Var> seen;
  Vars pending;
  const auto reach = [&](Var variable) {
    if (variable != nullptr && !variable->slot && seen.insert(variable).second) pending.push_back(variable);
  };
  for_each_root(reach);
  while (!pending.empty()) {
    Var variable = pending.back();
    pending.pop_back();
    if (is_mutable(variable)) contents.emplace(variable, variable->state);
    for_each_part(variable->state, reach);
  }
}

void Path::restore_contents() const {
  for (const auto& [variable, state] : contents) variable->state = state;
}

const Variable::State& Path::state_of(Var variable) const {
  const auto saved = contents.find(variable);
  return saved == contents.end() ? variable->state : saved->second;
}

}  // namespace jitscope::python
