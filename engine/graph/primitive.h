#pragma once

#include <cstdint>
#include <string_view>

#include "engine/core/dtype.h"
#include "engine/core/scalar.h"
#include "engine/core/size.h"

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
  marked_maximum,  ///< See `zero_tie_mark`.
  marked_minimum,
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

enum class Reduction : uint8_t { sum, product, maximum, minimum, marked_maximum, marked_minimum };

/// The order in which a reduction must take its items, where another would round otherwise.
struct FoldOrder {
  enum class Kind : uint8_t {
    any,
    sequential,
    /// Each run is added up in NumPy's pairwise tree, and the runs one after the other.
    pairwise,
    /// Finishes a pairwise sum from what each of its chunks left. Only scheduling makes these.
    pieces,
  };

  Kind kind = Kind::any;
  /// The items, in the order of the loops, form lines of this length, and each line is cut into runs.
  Size line_items;
  /// 0 if a run is a whole line.
  int64_t run_items = 0;
};

/// The signature of the entries of PyUFuncObject::functions.
using InnerLoop = void (*)(char** operands, const intptr_t* counts, const intptr_t* strides, void* data);

/// The signature of PyArray_ArrFuncs::dotfunc.
using DotLoop = void (*)(void* left, intptr_t left_stride, void* right, intptr_t right_stride, void* result,
                         intptr_t count, void* unused);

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
  /// A bit for each operand that NumPy would give its loop as one item, with no stride. Some loops then take
  /// a shortcut.
  uint8_t lone_operands = 0;
  /// Only `loop` gives the right bits, so no version under `math_name` may stand in.
  bool must_use_loop = false;
  /// Of a real matrix product: an operand of one item scales the other, as in `np.dot`.
  bool scales_by_one_item = false;
  /// Of a real matrix product under `math=fast`: other code than `loop` may compute it.
  bool sums_in_any_order = false;
  /// Of a real matrix product: what `loop` calls for two vectors, after tests that take longer than a short
  /// one.
  DotLoop dot = nullptr;

  [[nodiscard]] bool runs_loop() const { return loop != nullptr && (must_use_loop || math_name.empty()); }
  [[nodiscard]] bool is_lone(size_t operand) const { return (lone_operands >> operand & 1) != 0; }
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
/// What a marked maximum or minimum gives where 0.0 and -0.0 tie: the nearest float that beats both. Which of
/// them NumPy picks depends on its vector code, so a graph that finds the mark leaves the work to NumPy.
Scalar zero_tie_mark(Reduction marked, DType dtype);
/// Float products overflow differently in another order, so they run in NumPy's.
bool may_reorder(Reduction reduction, DType dtype);

}  // namespace jitscope
