#include "engine/ops/numpy_loops.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

/// NumPy's vector `exp` and `log` gather no items that lie this far apart.
constexpr int64_t widest_stride = int64_t{1} << 21;

Reason rounds_otherwise(const UfuncCall& call, const char* when) {
  return {Why::rounds_otherwise, call.name, when};
}

Values operands_of(const UfuncCall& call) {
  Values operands = call.inputs;
  if (call.out) operands.push_back(*call.out);
  return operands;
}

/// With one item, the strides that the loop gets depend on how NumPy comes to call it.
bool minds_single_item(const Builder& builder, const UfuncCall& call, size_t rank) {
  const bool minds_strides =
      call.output_dtype == DType::float16 || (call.name == "power" && builder.rank(call.inputs[1]) > 0);
  const bool ranks_differ = std::ranges::any_of(
      operands_of(call), [&](ValueId each) { return builder.rank(each) != 0 && builder.rank(each) != rank; });
  const bool is_reversed = std::ranges::any_of(operands_of(call), [&](ValueId each) {
    return std::ranges::any_of(builder.layout(each).strides, is_backward);
  });
  const bool writes_complex = call.out && is_complex(call.input_dtypes[0]);
  return (rank > 0 && minds_strides) || ranks_differ || is_reversed || writes_complex;
}

/// The stride of a tensor's op may have either sign, which only the run can tell.
void require_forward(Builder& builder, const UfuncCall& call, const Size& stride) {
  const Reason reason = rounds_otherwise(call, "on a reversed array");
  if (is_backward(stride)) throw Unsupported(reason);
  builder.check(builder.compare(Primitive::less, -1, stride), reason);
}

void require_usual_destination(Builder& builder, const UfuncCall& call, ValueId out, size_t innermost) {
  const Layout& layout = builder.layout(out);
  const bool may_overlap = std::ranges::any_of(call.inputs, [&](ValueId input) {
    return builder[input].root == builder[out].root && builder.layout(input) != layout;
  });
  const bool is_complex_product = is_complex(call.output_dtype);
  const Size stride = layout.strides[innermost];
  if (may_overlap || (!is_complex_product && stride != item_bytes(builder.dtype(out)))) {
    throw Unsupported(rounds_otherwise(call, "where its destination has gaps or shares memory"));
  }
  require_forward(builder, call, stride);
}

}  // namespace

bool is_backward(const Size& stride) {
  auto value = static_cast<double>(stride.constant_term());
  for (const Size::Term& term : stride.terms()) {
    value += static_cast<double>(term.coefficient) * std::pow(1e6, static_cast<double>(term.factors.size()));
  }
  return value < 0;
}

uint8_t lone_operands_of(const Builder& builder, const UfuncCall& call) {
  const auto is_single = [&](ValueId each) { return product(builder.shape(each)) == 1; };
  const bool is_stretched = !std::ranges::all_of(operands_of(call), is_single);
  uint8_t lone = call.numpy_loop.lone_operands;
  for (size_t position = 0; position < call.inputs.size(); ++position) {
    const ValueId input = call.inputs[position];
    if (builder.rank(input) == 0 || (is_stretched && is_single(input))) lone |= 1 << position;
  }
  return lone;
}

void require_usual_strides(Builder& builder, const UfuncCall& call) {
  const Values operands = operands_of(call);
  const Sizes shape = builder.result_layout(operands, call.output_dtype).shape;
  if (product(shape) == 0) return;
  if (minds_single_item(builder, call, shape.size())) {
    if (product(shape) == 1) throw Unsupported(rounds_otherwise(call, "on an array of one item"));
    require_not_one(builder, product(shape));
  }
  if (product(shape) == 1) return;

  std::vector<Layout> layouts;
  for (const ValueId operand : operands) {
    layouts.push_back(broadcast_to(builder.layout(builder.conform(operand, shape)), shape));
  }
  Axes loops = iteration_order(layouts, shape);
  std::erase_if(loops, [&](size_t axis) { return shape[axis] == 1; });
  const size_t innermost = loops.back();
  const uint8_t lone = lone_operands_of(builder, call);
  for (size_t position = 0; position < call.inputs.size(); ++position) {
    if ((lone >> position & 1) != 0 && (shape.size() == 1 || builder.rank(call.inputs[position]) == 0)) {
      continue;
    }
    const Layout& layout = layouts[position];
    const Size& stride = layout.strides[innermost];
    const int64_t bytes = item_bytes(builder.dtype(call.inputs[position]));
    // Another loop would be the innermost if this one had a single item.
    const bool could_mind = loops.size() > 1 || (call.name == "power" && builder.rank(call.inputs[1]) > 0);
    if (could_mind && !is_dense(layout, bytes, loops)) require_not_one(builder, shape[innermost]);
    if ((lone >> position & 1) != 0) continue;
    require_forward(builder, call, stride);
    builder.check(builder.compare(Primitive::less, stride, widest_stride),
                  rounds_otherwise(call, "on items that lie far apart"));
    if (call.output_dtype == DType::float16 && !is_dense(layout, bytes, loops)) {
      throw Unsupported(rounds_otherwise(call, "on float16 items that are not contiguous"));
    }
    if (call.name == "power" && position == 1 && stride == 0) {
      throw Unsupported(rounds_otherwise(call, "where a row has one exponent"));
    }
  }
  if (call.out) require_usual_destination(builder, call, *call.out, innermost);
}

}  // namespace jitscope::ops
