#include "engine/python/capture/language/builtins.h"

#include <algorithm>
#include <array>

#include "engine/ops/reductions.h"
#include "engine/python/api/imports.h"
#include "engine/python/capture/constant_folding.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/generators.h"
#include "engine/python/capture/language/math_functions.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/language/short_searches.h"
#include "engine/python/capture/language/sorting.h"
#include "engine/python/capture/language/temporaries.h"
#include "engine/python/capture/language/type_tests.h"
#include "engine/python/capture/language/vector_folds.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr std::array<std::string_view, 12> pure_builtins{
    "bool", "complex", "divmod", "float", "format", "int", "max", "min", "pow", "repr", "round", "str"};

/// Integers would have to warn item by item, and only float64 adds up as accurately in another order.
bool adds_up_in_one_op(const Tracer& tracer, ValueId array, bool has_start) {
  const Builder& builder = tracer.builder;
  const DType dtype = builder.dtype(array);
  return builder.rank(array) > 0 && builder.bounds(builder.shape(array)[0]).low > 1 &&
         tracer.slots().call().mixing == Mixing{} &&
         (builder.math == Math::exact ? is_inexact(dtype) && !has_start : dtype == DType::float64);
}

Var sum(Tracer& tracer, const Vars& arguments) {
  Var total = arguments.size() == 2 ? arguments[1] : tracer.constant(py::int_(0));
  if (const auto* start = tracer.as<var::Constant>(total);
      start != nullptr && PyUnicode_Check(start->value.ptr())) {
    return nullptr;
  }
  Builder& builder = tracer.builder;
  if (const auto* array = tracer.as<var::Array>(arguments[0]);
      array != nullptr && adds_up_in_one_op(tracer, array->id, arguments.size() == 2)) {
    tracer.begin_op(builder.rank(array->id) == 1 ? "scalar add" : "add");
    Var rows = placed(tracer, tracer.array_or_scalar(ops::sum_of_rows(builder, array->id)), array->is_tensor);
    return arguments.size() == 2 ? operate(tracer, Operator::add, {total, rows}) : rows;
  }
  Var start = total;
  Vars items;
  int floats = 0;
  const auto add = [&](Var item) {
    items.push_back(item);
    if (python_dtype(tracer, item) == DType::float64) ++floats;
    if (items.size() > 1 && could_show_reuse(tracer, total, item)) {
      throw Unsupported(Why::builtin_sum_order);
    }
    if (floats <= 1) total = operate(tracer, Operator::add, {total, item});
  };
  if (tracer.as<var::Generator>(arguments[0]) != nullptr) {
    run_generator(tracer, arguments[0], add);
  } else {
    std::ranges::for_each(items_of(tracer, arguments[0]), add);
  }
  if (floats <= 1) return total;
  // From 3.12, CPython adds floats with a compensation, so it must do it itself.
  try {
    return call_on_values(tracer, import_module("builtins").attr("sum"), {{tracer.tuple(items), start}, {}},
                          "a sum of Python floats");
  } catch (Unsupported& error) {
    error.reason = {Why::float_sum, error.reason};
    throw;
  }
}

template <Operator combine, bool when_empty>
Var combine_truths(Tracer& tracer, const Vars& arguments) {
  // An iterator would have to stop where the answer is known.
  if (tracer.as<var::Sequence>(arguments[0]) == nullptr) return nullptr;
  Var answer = tracer.constant(py::bool_(when_empty));
  for (Var item : items_of(tracer, arguments[0])) {
    answer = operate(tracer, combine, {answer, truth_of(tracer, item)});
  }
  return answer;
}

Var to_set(Tracer& tracer, const Vars& arguments) {
  Var set = tracer.make(var::Set{});
  if (!arguments.empty()) add_to_set(tracer, set, arguments[0]);
  return set;
}

Var to_tuple(Tracer& tracer, const Vars& arguments) {
  const auto* sequence = arguments.empty() ? nullptr : tracer.as<var::Sequence>(arguments[0]);
  if (sequence != nullptr && !sequence->is_list) return arguments[0];
  return tracer.tuple(arguments.empty() ? Vars{} : items_of(tracer, used_up(tracer, arguments[0])));
}

Var to_slice(Tracer& tracer, const Vars& arguments) {
  Var none = tracer.constant(py::none());
  Vars parts = arguments.size() == 1 ? Vars{none, arguments[0]} : arguments;
  parts.resize(3, none);
  return tracer.make(var::Slice{std::move(parts)});
}

Var make_super(Tracer& tracer, const Vars& arguments) {
  const bool are_objects =
      tracer.as<var::Object>(arguments[0]) != nullptr &&
      (tracer.as<var::Object>(arguments[1]) != nullptr || tracer.as<var::Instance>(arguments[1]) != nullptr);
  if (!are_objects || PyType_Check(tracer.object_of(arguments[0]).ptr()) == 0) return nullptr;
  return tracer.make(var::Super{arguments[0], arguments[1]});
}

struct Builtin {
  std::string_view name;
  size_t least_arguments;
  size_t most_arguments;
  Var (*capture)(Tracer&, const Vars&);
};

constexpr auto builtins = std::to_array<Builtin>({
    {"abs", 1, 1,
     [](Tracer& tracer, const Vars& arguments) { return operate(tracer, Operator::absolute, arguments); }},
    {"all", 1, 1, combine_truths<Operator::bit_and, true>},
    {"any", 1, 1, combine_truths<Operator::bit_or, false>},
    {"callable", 1, 1, is_callable},
    {"enumerate", 1, 2, enumerate},
    {"getattr", 2, 3, get_attribute},
    {"hasattr", 2, 2, has_attribute},
    {"isinstance", 2, 2, is_instance},
    {"len", 1, 1, [](Tracer& tracer, const Vars& arguments) { return length_of(tracer, arguments[0]); }},
    {"list", 0, 1,
     [](Tracer& tracer, const Vars& arguments) {
       return tracer.list(items_of(tracer, to_tuple(tracer, arguments)));
     }},
    {"range", 1, 3, make_range},
    {"reversed", 1, 1, reversed},
    {"set", 0, 1, to_set},
    {"slice", 1, 3, to_slice},
    {"sum", 1, 2, sum},
    {"super", 2, 2, make_super},
    {"tuple", 0, 1, to_tuple},
    {"type", 1, 1, type_of},
});

}  // namespace

Var call_builtin(Tracer& tracer, const py::object& builtin, const std::string& name,
                 const Arguments& arguments) {
  const auto& [positional, keywords] = arguments;
  if (name == "zip" && (keywords.empty() || (keywords.size() == 1 && keywords[0].first == "strict"))) {
    return zip(tracer, positional, !keywords.empty() && truth(tracer, keywords[0].second));
  }
  if (name == "dict" && positional.empty()) {
    var::Dict dict;
    for (const auto& [keyword, value] : keywords) dict.items.emplace_back(py::str(keyword), value);
    return tracer.make(std::move(dict));
  }
  if (name == "enumerate" && positional.size() == 1 && keywords.size() == 1 && keywords[0].first == "start") {
    return enumerate(tracer, {positional[0], keywords[0].second});
  }
  if (name == "sorted") return sorted_list(tracer, arguments);
  if (!keywords.empty()) {
    return name == "min" || name == "max" ? best_by_key(tracer, name, arguments) : nullptr;
  }
  if (Var folded = positional.size() == 1 ? fold_vector(tracer, name, positional[0]) : nullptr) return folded;
  if (std::ranges::find(pure_builtins, name) != pure_builtins.end()) {
    const bool picks = name == "max" || name == "min";
    const Vars given = picks && positional.size() == 1 ? Vars{used_up(tracer, positional[0])} : positional;
    if (Var computed = call_numeric_builtin(tracer, name, given)) return computed;
    // max and min give back one of their arguments, and a copy of a list would not be that list.
    Var result = call_on_values(tracer, builtin, {given, {}}, name);
    return picks && tracer.as<var::Sequence>(result) != nullptr ? nullptr : result;
  }
  const auto* row = std::ranges::find(builtins, name, &Builtin::name);
  if (row == builtins.end() || positional.size() < row->least_arguments ||
      positional.size() > row->most_arguments) {
    return nullptr;
  }
  return row->capture(tracer, positional);
}

}  // namespace jitscope::python
