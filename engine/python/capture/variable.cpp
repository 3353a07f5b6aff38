#include "engine/python/capture/variable.h"

#include "engine/core/overloaded.h"

namespace jitscope::python {

void for_each_part(Variable::State& state, const std::function<void(Var&)>& visit) {
  const auto each = [&](auto&... parts) { (visit(parts), ...); };
  const auto all = [&](Vars& parts) {
    for (Var& part : parts) visit(part);
  };
  std::visit(Overloaded{
                 [&](var::Sparse& sparse) { each(sparse.values); },
                 [&](var::Choice& choice) { each(choice.if_true, choice.if_false); },
                 [&](var::Mixed& mixed) {
                   visit(mixed.tag);
                   all(mixed.alternatives);
                 },
                 [&](var::Complex& number) { each(number.real, number.imaginary); },
                 [&](var::ErrorState& rules) { each(rules.type); },
                 [&](var::Range& range) { each(range.start, range.stop, range.step); },
                 [&](var::Sequence& sequence) { all(sequence.items); },
                 [&](var::Dict& dict) {
                   for (auto& [key, value] : dict.items) visit(value);
                 },
                 [&](var::Slice& slice) { all(slice.parts); },
                 [&](var::Function& function) {
                   each(function.defaults, function.keyword_defaults, function.closure, function.annotations);
                 },
                 [&](var::Cell& cell) { each(cell.content); },
                 [&](var::Method& method) { each(method.function, method.self); },
                 [&](var::Super& parent) { each(parent.owner, parent.self); },
                 [&](var::Iterator& iterator) { all(iterator.parts); },
                 [&](var::DictView& view) { each(view.dict); },
                 [&](var::NamedTuple& named) { each(named.type, named.items); },
                 [&](var::Instance& instance) { each(instance.type, instance.attributes); },
                 [&](var::Generator& generator) { each(generator.function, generator.source); },
                 [&](var::Listed& listed) { each(listed.position); },
                 [](auto&) {},
             },
             state);
}

Vars parts_of(Variable::State state) {
  Vars parts;
  for_each_part(state, [&](Var part) { parts.push_back(part); });
  return parts;
}

bool is_mutable(Var variable) {
  const Variable::State& state = variable->state;
  const auto* sequence = std::get_if<var::Sequence>(&state);
  return !variable->slot &&
         ((sequence != nullptr && sequence->is_list) || std::holds_alternative<var::Dict>(state) ||
          std::holds_alternative<var::Set>(state) || std::holds_alternative<var::ErrorState>(state) ||
          std::holds_alternative<var::Cell>(state) || std::holds_alternative<var::Iterator>(state) ||
          std::holds_alternative<var::Generator>(state));
}

}  // namespace jitscope::python
