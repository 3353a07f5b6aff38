#include "engine/python/capture/mixed_locals.h"

#include <algorithm>

#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

// A LocalType has a digit for each item of a tuple, the first lowest, above one for the object itself.
constexpr int64_t digit_base = 64;
constexpr int64_t none_digit = 1;
constexpr int64_t tuple_digit = 2;
/// Each dtype has two: for Python's number, and for NumPy's.
constexpr int64_t first_scalar_digit = 4;
constexpr size_t longest_mixed_tuple = 8;
constexpr size_t most_alternatives = 4;

std::optional<LocalType> digit_of(Tracer& tracer, Var variable) {
  if (tracer.is_none(variable)) return none_digit;
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  if (!type || type->is_tensor) return std::nullopt;
  return first_scalar_digit + 2 * static_cast<int64_t>(type->dtype) + (type->is_numpy ? 1 : 0);
}

std::optional<LocalType> local_type_of(Tracer& tracer, Var variable) {
  const auto* tuple = variable->slot ? nullptr : std::get_if<var::Sequence>(&variable->state);
  if (tuple == nullptr) return digit_of(tracer, variable);
  if (tuple->is_list || tuple->items.size() > longest_mixed_tuple) return std::nullopt;
  // Its items would be carried apart, and `is` would see two tuples.
  if (std::ranges::any_of(tracer.path.frames,
                          [](const Frame& frame) { return frame.code->compares_identities(); })) {
    return std::nullopt;
  }
  LocalType type = tuple_digit;
  int64_t weight = 1;
  for (Var item : tuple->items) {
    const std::optional<LocalType> digit = digit_of(tracer, item);
    if (!digit) return std::nullopt;
    weight *= digit_base;
    type += *digit * weight;
  }
  return type;
}

/// Fills the place of an alternative that the local is not.
Var placeholder_for(Tracer& tracer, LocalType type) {
  if (type == none_digit) return tracer.constant(py::none());
  if (type % digit_base == tuple_digit) {
    Vars items;
    for (type /= digit_base; type > 0; type /= digit_base) {
      items.push_back(placeholder_for(tracer, type % digit_base));
    }
    return tracer.tuple(std::move(items));
  }
  const auto dtype = static_cast<DType>((type - first_scalar_digit) / 2);
  return tracer.constant(type % 2 == 0 ? example_of(dtype) : descriptor_of(dtype).attr("type")(0));
}

Vars alternatives_of(Var variable) {
  const auto* mixed = std::get_if<var::Mixed>(&variable->state);
  return mixed == nullptr ? Vars{variable} : mixed->alternatives;
}

}  // namespace

Var unmixed(Var variable) {
  if (variable != nullptr && std::holds_alternative<var::Mixed>(variable->state)) throw ReadsMixed{variable};
  return variable;
}

std::set<LocalType> local_types_of(Tracer& tracer, Var variable) {
  std::set<LocalType> types;
  for (Var each : variable == nullptr ? Vars() : alternatives_of(variable)) {
    if (const std::optional<LocalType> type = local_type_of(tracer, each)) types.insert(*type);
  }
  return types;
}

Var as_mixed(Tracer& tracer, Var variable, const std::set<LocalType>& types) {
  const Vars own = alternatives_of(variable);
  const auto type_of = [&](Var each) { return local_type_of(tracer, each).value(); };
  const auto* before = std::get_if<var::Mixed>(&variable->state);
  var::Mixed mixed{before != nullptr ? before->tag : from_size(tracer, type_of(variable))};
  for (const LocalType type : types) {
    const auto found = std::ranges::find(own, type, type_of);
    mixed.alternatives.push_back(found == own.end() ? placeholder_for(tracer, type) : *found);
  }
  return tracer.make(std::move(mixed));
}

std::set<LocalType> types_to_mix(Tracer& tracer, Var first, Var second) {
  // What both paths only pass along needs no guard.
  if (first == second || first == nullptr || second == nullptr) return {};
  std::set<LocalType> types = local_types_of(tracer, first);
  const std::set<LocalType> others = local_types_of(tracer, second);
  if (types.empty() || others.empty() || types == others) return {};
  types.insert(others.begin(), others.end());
  return types.size() > most_alternatives ? std::set<LocalType>() : types;
}

}  // namespace jitscope::python
