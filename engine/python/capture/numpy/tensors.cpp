#include "engine/python/capture/numpy/tensors.h"

#include <algorithm>

#include "engine/ops/mixed_precision.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// For ops::MixedOp.
struct OnVariables {
  using Operand = Var;

  Tracer& tracer;

  [[nodiscard]] std::optional<DType> dtype_of(Var variable) const {
    const auto* array = tracer.as<var::Array>(variable);
    const bool has_axes = array != nullptr && tracer.builder.rank(array->id) > 0;
    return has_axes ? std::optional(tracer.builder.dtype(array->id)) : std::nullopt;
  }
  [[nodiscard]] std::optional<Vars> items_of(Var variable) const {
    const auto* sequence = tracer.as<var::Sequence>(variable);
    return sequence == nullptr ? std::nullopt : std::optional(sequence->items);
  }
  [[nodiscard]] Var tuple_of(Vars items) const { return tracer.tuple(std::move(items)); }
  [[nodiscard]] Var cast(Var array, DType dtype) const {
    return call_array_method(tracer, array, "astype", {{tracer.constant(descriptor_of(dtype))}, {}});
  }
  [[nodiscard]] bool is_none(Var variable) const { return tracer.is_none(variable); }
  [[nodiscard]] bool is_dtype(Var variable) const {
    const auto* constant = tracer.as<var::Constant>(variable);
    return constant != nullptr && is_dtype_like(constant->value.ptr());
  }
  /// The executor sees payloads, so a tensor counts as its array.
  [[nodiscard]] bool is_same(Var left, Var right) const {
    return left == right || (dtype_of(left) && dtype_of(right) &&
                             tracer.as<var::Array>(left)->id == tracer.as<var::Array>(right)->id);
  }
};

Vars all_of(const Arguments& arguments) {
  Vars all = arguments.positional;
  for (const auto& [name, value] : arguments.keywords) all.push_back(value);
  return all;
}

bool goes_to_executor(Tracer& tracer, const OpSite& site, const Arguments& arguments) {
  if (site.dispatch == OpSite::never) return false;
  const auto has_tensor = [&](const Vars& variables) {
    return std::ranges::any_of(variables, [&](Var each) { return is_tensor(tracer, each); });
  };
  Vars inputs = site.traits.is_ufunc ? all_of(arguments) : arguments.positional;
  if (!site.traits.is_ufunc) {
    inputs.resize(std::min(inputs.size(), site.dispatch == OpSite::by_self ? 1 : site.traits.inputs));
  }
  if (const auto* joined =
          site.traits.joins && !inputs.empty() ? tracer.as<var::Sequence>(inputs[0]) : nullptr) {
    inputs = joined->items;
  }
  if (has_tensor(inputs)) return true;
  // Whether NumPy asks it or converts it differs from one function to the next.
  if (has_tensor(all_of(arguments))) {
    throw Unsupported(Why::tensor_as_lesser_argument);
  }
  return false;
}

/// Another package may rely on the precision of its own arrays.
bool is_programs_own_frame(const Tracer& tracer) {
  const std::string library = library_of(tracer.path.frames.back().code->file);
  return library.empty() || library == library_of(tracer.path.frames.front().code->file);
}

/// An op that gives back one of its operands gives it back as it came.
Var as_result(Tracer& tracer, Var result, const Vars& operands) {
  if (const auto* sequence = tracer.as<var::Sequence>(result)) {
    var::Sequence results = *sequence;
    for (Var& item : results.items) item = as_result(tracer, item, operands);
    return tracer.make(std::move(results));
  }
  if (const auto* named = tracer.as<var::NamedTuple>(result)) {
    return tracer.make(var::NamedTuple{named->type, as_result(tracer, named->items, operands)});
  }
  const auto* array = tracer.as<var::Array>(result);
  const bool is_operand = array != nullptr && !array->is_scalar && std::ranges::count(operands, result) > 0;
  return is_operand ? result : placed(tracer, result, true);
}

bool is_view_of_a_tensor(Tracer& tracer, Var result, const Vars& operands) {
  const auto* view = tracer.as<var::Array>(result);
  return view != nullptr && std::ranges::any_of(operands, [&](Var each) {
           const auto* array = tracer.as<var::Array>(each);
           return array != nullptr && array->is_tensor &&
                  tracer.builder[array->id].root == tracer.builder[view->id].root;
         });
}

}  // namespace

Var capture_op(Tracer& tracer, const OpSite& site, const Arguments& arguments,
               const std::function<Var(const Arguments&)>& lower) {
  const bool on_tensors = goes_to_executor(tracer, site, arguments);
  const Mixing mixing = tracer.slots().call().mixing;
  const bool mixes =
      on_tensors || (mixing.covers_arrays && !tracer.path.frames.empty() && is_programs_own_frame(tracer));
  OnVariables way{tracer};
  Var result = ops::MixedOp(way, site.traits, mixes ? mixing.precision : Precision::keep)(
      arguments, site.in_place, lower);
  if (on_tensors) return as_result(tracer, result, all_of(arguments));
  if (tracer.has_resident() && is_view_of_a_tensor(tracer, result, all_of(arguments))) {
    throw Unsupported(Why::tensor_to_host);
  }
  return placed(tracer, result, false);
}

Var placed(Tracer& tracer, Var variable, bool is_tensor) {
  const auto* array = tracer.as<var::Array>(variable);
  if (array == nullptr || array->is_tensor == is_tensor) return variable;
  return tracer.make(var::Array{.id = array->id, .is_scalar = array->is_scalar, .is_tensor = is_tensor});
}

bool is_tensor(Tracer& tracer, Var variable) {
  if (const auto* sparse = tracer.as<var::Sparse>(variable)) return sparse->is_tensor;
  const auto* array = tracer.as<var::Array>(variable);
  return array != nullptr && array->is_tensor;
}

bool is_same_array(Tracer& tracer, Var left, Var right) {
  if (listed_behind(tracer, left) != nullptr || listed_behind(tracer, right) != nullptr) {
    throw Unsupported(Why::object_identity);
  }
  return tracer.as<var::Array>(left)->id == tracer.as<var::Array>(right)->id &&
         is_tensor(tracer, left) == is_tensor(tracer, right);
}

}  // namespace jitscope::python
