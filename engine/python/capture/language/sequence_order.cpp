#include "engine/python/capture/language/sequence_order.h"

#include <algorithm>

#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// A Number would add a guard for each outcome.
Var in_graph(Tracer& tracer, Var item) {
  tracer.begin_op("");
  const ValueId value = scalar_value_of(tracer, item);
  // In a sequence a NaN is equal to itself, by identity.
  if (is_float(tracer.builder.dtype(value))) {
    tracer.builder.check(tracer.builder.map(Primitive::equal, {value, value}), Why::search_for_nan);
  }
  return tracer.as<var::Number>(item) != nullptr ? runtime(tracer, value) : item;
}

}  // namespace

Var compare_sequences(Tracer& tracer, Operator op, const Vars& operands, bool is_only_tested) {
  if (op < Operator::less || op > Operator::greater_equal) return nullptr;
  const auto* left = tracer.as<var::Sequence>(operands[0]);
  const auto* right = tracer.as<var::Sequence>(operands[1]);
  if (left == nullptr || right == nullptr || left->is_list != right->is_list) return nullptr;
  Vars all = left->items;
  all.insert(all.end(), right->items.begin(), right->items.end());
  const auto is_real = [&](Var each) {
    const std::optional<ScalarType> type = scalar_type_of(tracer, each);
    return type && !is_complex(type->dtype) && !type->is_tensor;
  };
  const auto is_constant = [&](Var each) { return tracer.as<var::Constant>(each) != nullptr; };
  if (!std::ranges::all_of(all, is_real) || std::ranges::all_of(all, is_constant)) return nullptr;
  const auto length = [&](const var::Sequence* each) { return from_size(tracer, std::ssize(each->items)); };
  const bool is_equality = op == Operator::equal || op == Operator::not_equal;
  // An order is the deciding pair's own answer, which is a NumPy bool if that has a NumPy scalar.
  const auto is_numpy = [&](Var each) { return scalar_type_of(tracer, each).value().is_numpy; };
  if (!is_equality && !is_only_tested && std::ranges::any_of(all, is_numpy)) return nullptr;
  // The first pair that differs decides, and the lengths do if none does.
  Var answer = operate(tracer, is_equality ? Operator::equal : op, {length(left), length(right)});
  for (size_t position = std::min(left->items.size(), right->items.size()); position-- > 0;) {
    const Vars pair{in_graph(tracer, left->items[position]), in_graph(tracer, right->items[position])};
    Var are_equal = truth_of(tracer, operate(tracer, Operator::equal, pair));
    answer = operate(tracer, Operator::bit_and, {are_equal, answer});
    if (is_equality) continue;
    const Operator strict =
        op == Operator::less || op == Operator::less_equal ? Operator::less : Operator::greater;
    answer = operate(tracer, Operator::bit_or, {truth_of(tracer, operate(tracer, strict, pair)), answer});
  }
  return op == Operator::not_equal ? negation_of(tracer, answer) : answer;
}

}  // namespace jitscope::python
