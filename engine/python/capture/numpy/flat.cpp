#include "engine/python/capture/numpy/flat.h"

#include "engine/ops/arrangement.h"
#include "engine/python/capture/numpy/indexing.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

[[noreturn]] void refuse() { throw Unsupported(Why::array_attribute, "flat"); }

/// Whether it is a slice, or else an integer. Releases of NumPy differ on other indices.
bool is_slice(Tracer& tracer, Var index) {
  if (tracer.as<var::Slice>(index) != nullptr) return true;
  const std::optional<ScalarType> type = scalar_type_of(tracer, index);
  if (!type || !is_integer(type->dtype)) refuse();
  return false;
}

}  // namespace

Var vector_behind_flat(Tracer& tracer, Var variable) {
  const auto* method = std::get_if<var::Method>(&variable->state);
  const auto* array =
      method != nullptr && method->name == "flat" ? tracer.as<var::Array>(method->self) : nullptr;
  if (array == nullptr) return nullptr;
  Builder& builder = tracer.builder;
  if (!is_dense(builder.layout(array->id), item_bytes(builder.dtype(array->id)),
                c_order(builder.rank(array->id)))) {
    refuse();
  }
  tracer.begin_op("");
  return tracer.array(ops::ravel(builder, array->id));
}

Var load_flat_item(Tracer& tracer, Var vector, Var index) {
  const bool is_copied = is_slice(tracer, index);
  Var item = load_array_item(tracer, vector, index);
  return is_copied ? tracer.array(ops::copy_in_order(tracer.builder, to_array(tracer, item), {0})) : item;
}

void store_flat_item(Tracer& tracer, Var vector, Var index, Var value) {
  const Builder& builder = tracer.builder;
  const ValueId target = to_array(tracer, vector);
  const bool takes_many = is_slice(tracer, index);
  const auto* array = tracer.as<var::Array>(value);
  const std::optional<ScalarType> type = scalar_type_of(tracer, value);
  // It casts by rules of its own, repeats a short array, and reads an overlapping one item by item.
  const bool fits = type ? type->dtype == builder.dtype(target) ||
                               (!type->is_numpy && builder.dtype(target) == DType::float64)
                         : array != nullptr && takes_many &&
                               builder.dtype(array->id) == builder.dtype(target) &&
                               builder[array->id].root != builder[target].root &&
                               builder.shape(array->id) ==
                                   builder.shape(to_array(tracer, load_array_item(tracer, vector, index)));
  if (!fits) refuse();
  store_array_item(tracer, vector, index, value);
}

}  // namespace jitscope::python
