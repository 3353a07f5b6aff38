#include "engine/python/capture/language/vector_folds.h"

#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// 0 unless it is one of NumPy's own arrays, of real numbers, that no mixed precision would cast.
size_t rank_of_real_array(Tracer& tracer, Var variable) {
  const auto* array = tracer.as<var::Array>(variable);
  if (array == nullptr || array->is_tensor || is_complex(tracer.builder.dtype(array->id)) ||
      tracer.slots().call().mixing.covers_arrays) {
    return 0;
  }
  return tracer.builder.rank(array->id);
}

}  // namespace

Var fold_vector(Tracer& tracer, const std::string& builtin, Var vector) {
  const bool is_extreme = builtin == "min" || builtin == "max";
  if ((!is_extreme && builtin != "any" && builtin != "all") || rank_of_real_array(tracer, vector) != 1) {
    return nullptr;
  }
  if (!is_extreme) return truth_of(tracer, call_array_method(tracer, vector, builtin, {}));
  Var extreme = call_array_method(tracer, vector, builtin, {});
  Builder& builder = tracer.builder;
  const ValueId value = scalar_value_of(tracer, extreme);
  // Python passes over a NaN, unless it comes first.
  if (is_float(builder.dtype(value))) {
    builder.check(builder.map(Primitive::equal, {value, value}), Why::search_for_nan);
  }
  return extreme;
}

Var find_in_array(Tracer& tracer, Var array, Var item) {
  if (rank_of_real_array(tracer, array) == 0) return nullptr;
  const std::optional<ScalarType> type = scalar_type_of(tracer, item);
  if (!type || type->is_tensor) return nullptr;
  return truth_of(tracer,
                  call_array_method(tracer, operate(tracer, Operator::equal, {array, item}), "any", {}));
}

}  // namespace jitscope::python
