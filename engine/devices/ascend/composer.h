#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/devices/ascend/operator_call.h"
#include "engine/graph/primitive.h"

namespace jitscope::ascend {

/// Calls to make in turn. Only the last writes anything but an intermediate.
struct Composition {
  std::vector<OperatorCall> calls;
  /// By workspace number. Number 0 is left to the operators themselves.
  std::vector<size_t> intermediate_bytes{0};
};

struct Binary;

/// Builds NumPy's operations from aclnn operators, which follow PyTorch's rules and leave some cases open.
/// So no operator ever sees two dtypes, and NaN, ties and narrowing casts are spelled out.
///
/// Arrays share one rank, and broadcast where an extent is 1. Whatever cannot be built throws Unsupported.
class Composer {
 public:
  using Value = std::variant<Scalar, TensorView>;

  explicit Composer(size_t rank) : rank_(rank) {}

  /// A number becomes an array of one item.
  TensorView array_of(const Value& value);
  Value cast(const Value& value, DType to);
  /// Any primitive but `cast` and `library`.
  Value map(Primitive primitive, std::span<const Value> operands);
  Value call_library(std::string_view math_name, std::span<const Value> operands);
  /// Each reduced axis stays, with extent 1. There may be none.
  Value reduce(Reduction reduction, const TensorView& items, const Integers& axes);
  /// Of integers.
  Value running_sum(const Value& start, const TensorView& items, int64_t axis);
  Value matmul(const TensorView& left, const TensorView& right);
  /// The int64 array whose item at `index` is `start + dot(index, steps)`.
  Value positions(const Integers& extents, int64_t start, const Integers& steps);
  /// The items of a flat array that lie so many bytes, the sum of both, from its start.
  Value gather(const TensorView& flat, const Value& bytes, const Value& more_bytes);

  Composition finish(const Value& value, const TensorView& destination) &&;

 private:
  template <class... Arguments>
  TensorView emit(std::string_view name, DType dtype, const Integers& shape, const Arguments&... arguments);
  TensorView unary(std::string_view name, const Value& x);
  TensorView binary(const Binary& how, const Value& x, const Value& y);
  TensorView select(const Value& condition, const Value& if_true, const Value& if_false);
  TensorView convert(const Value& value, DType to);
  TensorView extreme(bool is_maximum, const Value& x, const Value& y);
  TensorView reduce_to_extreme(bool is_maximum, const TensorView& items, const Integers& axes);
  Value copysign(const Value& size, const Value& sign);
  TensorView floor_quotient(const Value& x, const Value& y);
  Value truncated_quotient(const Value& x, const Value& y);
  Value shift(Primitive primitive, const Value& x, const Value& count);

  size_t rank_;
  Composition made_;
};

}  // namespace jitscope::ascend
