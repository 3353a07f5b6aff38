#include "engine/python/capture/language/sorting.h"

#include <algorithm>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/generators.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// The comparisons grow with the square of this.
constexpr int64_t most_sorted_one_by_one = 6;

/// Nothing for any arguments but the items and `reverse`.
std::optional<bool> is_descending(Tracer& tracer, const Arguments& arguments) {
  const auto& [positional, keywords] = arguments;
  if (positional.size() != 1 || keywords.size() > 1) return std::nullopt;
  if (keywords.empty()) return false;
  if (keywords[0].first != "reverse" || python_dtype(tracer, keywords[0].second) != DType::boolean) {
    return std::nullopt;
  }
  return truth(tracer, keywords[0].second);
}

/// An insertion sort without branches. Like Python's it is stable, so they agree unless an item is a NaN.
std::optional<Vars> sorted_one_by_one(Tracer& tracer, Vars items, bool descends) {
  Builder& builder = tracer.builder;
  if (std::ssize(items) > most_sorted_one_by_one) return std::nullopt;
  tracer.begin_op("");
  for (Var item : items) {
    const std::optional<ScalarType> type = scalar_type_of(tracer, item);
    if (!type || type != scalar_type_of(tracer, items[0]) || is_complex(type->dtype) || type->is_tensor) {
      return std::nullopt;
    }
    const ValueId value = scalar_value_of(tracer, item);
    if (is_float(type->dtype)) {
      builder.check(builder.scalar(Primitive::equal, {value, value}), Why::search_for_nan);
    }
  }
  for (size_t sorted = 1; sorted < items.size(); ++sorted) {
    for (size_t position = sorted; position > 0; --position) {
      Var first = items[position - 1];
      Var second = items[position];
      const ValueId a = scalar_value_of(tracer, first);
      const ValueId b = scalar_value_of(tracer, second);
      const ValueId swaps = builder.scalar(Primitive::less, descends ? Values{a, b} : Values{b, a});
      items[position - 1] =
          chosen_scalar(tracer, builder.scalar(Primitive::select, {swaps, b, a}), swaps, second, first);
      items[position] =
          chosen_scalar(tracer, builder.scalar(Primitive::select, {swaps, a, b}), swaps, first, second);
    }
  }
  return items;
}

}  // namespace

Var sorted_list(Tracer& tracer, const Arguments& arguments) {
  const std::optional<bool> descends = is_descending(tracer, arguments);
  if (!descends) return nullptr;
  Var source = used_up(tracer, arguments.positional[0]);
  const auto* sequence = tracer.as<var::Sequence>(source);
  const auto* array = tracer.as<var::Array>(source);
  if (array != nullptr && tracer.builder.rank(array->id) != 1) return nullptr;
  const Size length = array != nullptr ? tracer.builder.shape(array->id)[0]
                                       : Size(sequence != nullptr ? std::ssize(sequence->items) : INT32_MAX);
  if (!length.is_constant() || length.value() > most_sorted_one_by_one) {
    return sorted_real_list(tracer, source, *descends);
  }
  std::optional<Vars> items = sorted_one_by_one(tracer, items_of(tracer, source), *descends);
  return items ? build_list(tracer, std::move(*items)) : nullptr;
}

Var sort_in_place(Tracer& tracer, const Arguments& arguments) {
  const std::optional<bool> descends = is_descending(tracer, arguments);
  if (!descends) return nullptr;
  Vars& items = own_list(tracer, arguments.positional[0]);
  std::optional<Vars> sorted = sorted_one_by_one(tracer, items, *descends);
  if (!sorted) return nullptr;
  items = std::move(*sorted);
  return tracer.constant(py::none());
}

}  // namespace jitscope::python
