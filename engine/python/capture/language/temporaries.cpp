#include "engine/python/capture/language/temporaries.h"

#include "engine/python/api/numpy_habits.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

using Op = Operator;

constexpr int64_t least_reused_bytes = int64_t{256} << 10;

bool is_commutative(Op op) {
  return op == Op::add || op == Op::multiply || (op >= Op::bit_and && op <= Op::bit_xor);
}

bool may_reuse_left(Op op, DType dtype) {
  return is_commutative(op) || op == Op::subtract || op == Op::floor_divide || op == Op::shift_left ||
         op == Op::shift_right || (op == Op::divide && is_inexact(dtype));
}

const var::Array* as_ndarray(Tracer& tracer, Var variable) {
  const auto* array = tracer.as<var::Array>(variable);
  return array != nullptr && !array->is_scalar && !array->is_tensor ? array : nullptr;
}

/// That of `np.asarray(operand)`, if it is an array or a number.
std::optional<DType> dtype_as_array(Tracer& tracer, Var operand) {
  if (const auto* array = tracer.as<var::Array>(operand)) {
    return array->is_tensor ? std::nullopt : std::optional(tracer.builder.dtype(array->id));
  }
  if (const py::object weak = weak_scalar(tracer, operand); weak && PyComplex_CheckExact(weak.ptr())) {
    return DType::complex128;
  }
  const std::optional<ScalarType> type = scalar_type_of(tracer, operand);
  return type ? std::optional(type->dtype) : std::nullopt;
}

Size bytes_of(const Builder& builder, ValueId array) {
  return product(builder.shape(array)) * item_bytes(builder.dtype(array));
}

/// Whether the result fits `candidate`, which may be large enough.
bool fits(Tracer& tracer, Var candidate, Var other) {
  const Builder& builder = tracer.builder;
  const var::Array* array = as_ndarray(tracer, candidate);
  if (array == nullptr || builder.bounds(bytes_of(builder, array->id)).high < least_reused_bytes) {
    return false;
  }
  const std::optional<DType> dtype = dtype_as_array(tracer, other);
  if (!dtype || promoted(*dtype, builder.dtype(array->id)) != builder.dtype(array->id)) return false;
  const var::Array* second = as_ndarray(tracer, other);
  if (second == nullptr || builder.rank(second->id) == 0) return true;
  const Sizes& shape = builder.shape(array->id);
  // Extents that only the run knows are checked to be equal.
  return std::ranges::equal(shape, builder.shape(second->id), [](const Size& own, const Size& others) {
    return own == others || (own != 1 && others != 1 && !(own.is_constant() && others.is_constant()));
  });
}

bool keeps_another_order(Tracer& tracer, Var candidate, Var other) {
  const Builder& builder = tracer.builder;
  const var::Array* second = as_ndarray(tracer, other);
  if (second == nullptr) return false;
  const ValueId array = as_ndarray(tracer, candidate)->id;
  const auto order = [&](const Layout& layout) {
    Axes axes = iteration_order({layout}, layout.shape);
    std::erase_if(axes, [&](size_t axis) { return layout.shape[axis] == 1; });
    return axes;
  };
  return order(builder.layout(array)) !=
         order(builder.result_layout({array, second->id}, builder.dtype(array)));
}

bool is_temporary(Tracer& tracer, Var candidate, Var other) {
  const Builder& builder = tracer.builder;
  const ValueId array = as_ndarray(tracer, candidate)->id;
  if (builder[array].root != array) return false;
  // A view refers to its base.
  const auto refers = [&](Var each) {
    const auto* held = std::get_if<var::Array>(&each->state);
    return each == candidate || (held != nullptr && builder[held->id].root == array);
  };
  bool is_shared = refers(other);
  tracer.path.for_each_root([&](Var root) { is_shared = is_shared || tracer.path.reaches(root, refers); });
  if (is_shared) return false;
  if (!candidate->slot) return !tracer.inputs().contains(array);
  return tracer.observe({.kind = Guard::Kind::is_temporary, .subject = *candidate->slot});
}

bool is_reused(Tracer& tracer, Var candidate, Var other) {
  if (!is_temporary(tracer, candidate, other) || !reuses_temporaries()) return false;
  const Size bytes = bytes_of(tracer.builder, as_ndarray(tracer, candidate)->id);
  return bytes.value() >= least_reused_bytes;
}

bool follows_numpy(const Tracer& tracer) { return tracer.slots().call().mixing == Mixing{}; }

}  // namespace

Var operate_on_popped(Tracer& tracer, Op op, Var left, Var right) {
  const auto as_written = [&] { return operate(tracer, op, {left, right}); };
  if (!follows_numpy(tracer)) return as_written();
  const bool left_fits =
      fits(tracer, left, right) && may_reuse_left(op, tracer.builder.dtype(as_ndarray(tracer, left)->id));
  if (left_fits && keeps_another_order(tracer, left, right) && is_reused(tracer, left, right)) {
    return operate(tracer, op, {left, right}, true);
  }
  if (!is_commutative(op) || !fits(tracer, right, left)) return as_written();

  const bool changes_order = keeps_another_order(tracer, right, left);
  const bool changes_bits = tracer.builder.math == Math::exact && op == Op::multiply &&
                            is_complex(dtype_as_array(tracer, left).value());
  if ((!changes_order && !changes_bits) || (left_fits && is_temporary(tracer, left, right))) {
    return as_written();
  }
  const bool follows_numpy_scalar = as_ndarray(tracer, left) == nullptr && !weak_scalar(tracer, left);
  if ((follows_numpy_scalar && !reuses_temporaries_after_scalars()) || !is_reused(tracer, right, left)) {
    return as_written();
  }
  return operate(tracer, op, {right, left}, changes_order);
}

bool could_show_reuse(Tracer& tracer, Var total, Var other) {
  return follows_numpy(tracer) && fits(tracer, total, other) && keeps_another_order(tracer, total, other);
}

}  // namespace jitscope::python
