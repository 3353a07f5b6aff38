#include "engine/replay/families.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

namespace jitscope::replay {
namespace {

std::vector<Family::Member> members_in(const Recording& recording) {
  std::set<FunctionId> tunable;
  for (const auto& [function, schema] : recording.schemas) {
    if (schema.pattern && !schema.pattern->is_refusal) tunable.insert(function);
  }
  for (const Call& call : recording.calls) {
    if (!call.device.is_cpu()) tunable.insert(call.function);
  }
  std::vector<Family::Member> members;
  std::map<std::string, size_t> by_name;
  std::map<FunctionId, size_t> by_id;
  std::map<std::pair<size_t, std::string>, int64_t> first_values;
  for (const Journaled& journaled : recording.journal) {
    const auto known = by_id.find(journaled.function);
    if (const auto* advised = std::get_if<input::Advised>(&journaled.input);
        advised != nullptr && known != by_id.end()) {
      members[known->second].advice = advised->advice;
    }
    if (const auto* grew = std::get_if<input::Grew>(&journaled.input);
        grew != nullptr && known != by_id.end()) {
      for (const Symbol& symbol : grew->symbols) {
        const int64_t first =
            first_values.try_emplace({known->second, symbol.name}, symbol.value).first->second;
        if (!symbol.is_marked && (symbol.is_wanted || symbol.value != first)) {
          members[known->second].later_symbols.insert(symbol.name);
        }
      }
    }
    const auto* introduced = std::get_if<input::Introduced>(&journaled.input);
    if (introduced == nullptr || tunable.erase(journaled.function) == 0) continue;
    const auto [place, is_new] = by_name.emplace(introduced->info.full_name(), members.size());
    if (is_new) {
      members.push_back(
          {.name = place->first, .own_settings = introduced->own_settings, .advice = introduced->advice});
    }
    Family::Member& member = members[place->second];
    by_id[journaled.function] = place->second;
    member.ids.push_back(journaled.function);
    if (std::ranges::count(member.code, introduced->info.code) == 0) {
      member.code.push_back(introduced->info.code);
    }
  }
  return members;
}

}  // namespace

std::vector<Family> families_in(const Recording& recording) {
  std::vector<Family::Member> members = members_in(recording);
  std::unordered_map<FunctionId, size_t> member_of;
  for (size_t member = 0; member < members.size(); ++member) {
    for (const FunctionId id : members[member].ids) member_of[id] = member;
  }
  std::vector<size_t> head_of(members.size());
  std::iota(head_of.begin(), head_of.end(), size_t{0});
  std::vector<size_t> order = head_of;
  std::vector<size_t> callees(members.size());
  for (const auto& [function, schema] : recording.schemas) {
    if (!schema.pattern || !member_of.contains(function)) continue;
    const size_t caller = member_of[function];
    callees[caller] = std::max(callees[caller], schema.pattern->inlined.size());
    for (const FunctionId callee : schema.pattern->inlined) {
      if (!member_of.contains(callee)) continue;
      members[member_of[callee]].is_inlined = true;
      const size_t old_head = head_of[member_of[callee]];
      const size_t new_head = head_of[caller];
      if (old_head != new_head) std::ranges::replace(head_of, old_head, new_head);
    }
  }

  // A caller inlines all that its callees do, and them too.
  std::ranges::stable_sort(order, {}, [&](size_t member) { return callees[member]; });
  std::vector<Family> families;
  std::map<size_t, size_t> family_with_head;
  std::unordered_map<FunctionId, size_t> family_of;
  for (const size_t member : order) {
    const auto [place, is_new] = family_with_head.emplace(head_of[member], families.size());
    if (is_new) families.emplace_back();
    for (const FunctionId id : members[member].ids) family_of[id] = place->second;
    families[place->second].members.push_back(std::move(members[member]));
  }
  for (const Recording::Step& step : recording.steps) {
    FunctionId function = step.is_of_a_call() ? recording.calls[step.index].function : 0;
    if (step.kind == Recording::Step::Kind::input) function = recording.journal[step.index].function;
    if (function == 0) {
      for (Family& family : families) family.steps.push_back(step);
    } else if (const auto found = family_of.find(function); found != family_of.end()) {
      families[found->second].steps.push_back(step);
    }
  }
  return families;
}

}  // namespace jitscope::replay
