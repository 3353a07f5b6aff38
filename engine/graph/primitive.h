#pragma once

#include <cstdint>
#include <string_view>

#include "engine/core/dtype.h"
#include "engine/core/scalar.h"

namespace jitscope {

/// What a map computes for each item. Operands share one dtype, except for `select` and `library`.
enum class Primitive : uint8_t {
  copy,
  cast,
  select,
  add,
  subtract,
  multiply,
  divide,  ///< Truncates on integers, whose divisor must be neither 0 nor -1.
  negate,
  absolute,  ///< Real, of a complex number too.
  sqrt,
  floor,
  ceil,
  trunc,
  rint,
  copysign,
  maximum,  ///< Propagates NaN.
  minimum,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,  ///< Defined for every count, as in NumPy.
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  real_part,
  imaginary_part,
  make_complex,
  checked_add,  ///< Wraps and reports overflow, as integer scalars do.
  checked_subtract,
  checked_multiply,
  library,  ///< Calls a LibraryFunction.
};

enum class Reduction : uint8_t { sum, product, maximum, minimum };

/// The signature of the entries of PyUFuncObject::functions.
using InnerLoop = void (*)(char** operands, const intptr_t* counts, const intptr_t* strides, void* data);

/// A function that the engine does not write itself. It needs no interpreter lock.
struct LibraryFunction {
  /// The C name under which a device may have a vector version, or empty.
  std::string_view math_name;
  /// NumPy's own loop: the fallback, and the judge of which errors an input raises.
  InnerLoop loop = nullptr;
  void* data = nullptr;
  /// A map keeps one of the loop's outputs.
  uint8_t outputs = 1;
  uint8_t kept_output = 0;
};

std::string_view name_of(Primitive primitive);
std::string_view name_of(Reduction reduction);
/// Whether NumPy might report a floating-point error for it. Such work is never folded or dropped.
bool can_warn(Primitive primitive, DType operand, DType result);
bool can_warn(Reduction reduction, DType dtype);
bool is_comparison(Primitive primitive);
/// For any primitive but `cast` and `library`. `operand` is the dtype of the last one.
DType result_dtype(Primitive primitive, DType operand);

Primitive combiner_of(Reduction reduction, DType dtype);
Scalar identity_of(Reduction reduction, DType dtype);
/// Float products overflow differently in another order, so they run in NumPy's.
bool may_reorder(Reduction reduction, DType dtype);

}  // namespace jitscope
