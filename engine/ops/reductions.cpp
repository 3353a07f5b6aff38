#include "engine/ops/reductions.h"

#include <algorithm>

#include "engine/core/errors.h"

namespace jitscope::ops {
namespace {

using P = Primitive;

int64_t items_reduced(const Builder& builder, const Reduced& what) {
  Size count = 1;
  for (const size_t axis : what.axes) count = count * builder.shape(what.array)[axis];
  return count.value();
}

/// A copy, not a view, because NumPy's result owns its memory.
ValueId without_reduced_axes(Builder& builder, ValueId kept, const Reduced& what) {
  if (what.keepdims) return kept;
  Layout layout = builder.layout(kept);
  for (size_t position = what.axes.size(); position-- > 0;) {
    layout = without_axis(layout, what.axes[position]);
  }
  return builder.copy(builder.view(kept, layout));
}

DType widened(DType dtype) {
  if (is_float(dtype)) return dtype;
  return is_unsigned(dtype) ? DType::uint64 : DType::int64;
}

/// NumPy divides by an intp, so a float32 quotient is taken in float64.
ValueId divided(Builder& builder, ValueId total, double count) {
  builder.begin_step("divide");
  const ValueId wide = builder.cast(total, DType::float64);
  return builder.cast(builder.map(P::divide, {wide, builder.number(DType::float64, count)}),
                      builder.dtype(total));
}

ValueId mean_with_kept_axes(Builder& builder, Reduced what) {
  const DType own = builder.dtype(what.array);
  what.dtype = what.dtype.value_or(is_float(own) ? own : DType::float64);
  what.keepdims = true;
  if (!is_float(*what.dtype)) throw Unsupported("a mean in an integer dtype is not compiled");
  const int64_t count = items_reduced(builder, what);
  if (count == 0) throw Unsupported("the mean of no items warns");
  return divided(builder, reduce(builder, Reduction::sum, what), static_cast<double>(count));
}

}  // namespace

ValueId reduce(Builder& builder, Reduction reduction, const Reduced& what) {
  const bool extreme = reduction == Reduction::maximum || reduction == Reduction::minimum;
  if (extreme && items_reduced(builder, what) == 0) throw Unsupported("no items have a maximum or minimum");
  const DType own = builder.dtype(what.array);
  builder.begin_step("reduce");
  const ValueId items = builder.cast(what.array, what.dtype.value_or(extreme ? own : widened(own)));
  return without_reduced_axes(builder, builder.reduce(reduction, items, what.axes), what);
}

ValueId mean(Builder& builder, const Reduced& what) {
  return without_reduced_axes(builder, mean_with_kept_axes(builder, what), what);
}

ValueId variance(Builder& builder, const Reduced& what, double ddof) {
  const double freedom = static_cast<double>(items_reduced(builder, what)) - ddof;
  if (!(freedom > 0)) throw Unsupported("a variance with no degrees of freedom warns");
  if (what.dtype) throw Unsupported("a variance in another dtype is not compiled");
  const ValueId centre = mean_with_kept_axes(builder, what);
  builder.begin_step("subtract");
  const ValueId deviation =
      builder.map(P::subtract, {builder.cast(what.array, builder.dtype(centre)), centre});
  builder.begin_step("square");
  Reduced squares = what;
  squares.array = builder.map(P::multiply, {deviation, deviation});
  return divided(builder, reduce(builder, Reduction::sum, squares), freedom);
}

ValueId standard_deviation(Builder& builder, const Reduced& what, double ddof) {
  const ValueId squared = variance(builder, what, ddof);
  builder.begin_step("sqrt");
  return builder.map(P::sqrt, {squared});
}

ValueId position_of(Builder& builder, Reduction extreme, const Reduced& what) {
  // Two plain reductions vectorise and split across threads; one that carries an index does neither.
  const ValueId array = what.array;
  const ValueId best = reduce(builder, extreme, {.array = array, .axes = what.axes, .keepdims = true});
  ValueId wins = builder.map(P::equal, {array, best});
  if (is_float(builder.dtype(array))) {
    wins = builder.map(P::bit_or, {wins, builder.map(P::not_equal, {array, array})});
  }

  const Sizes& shape = builder.shape(array);
  Sizes steps(shape.size());
  Size count = 1;
  for (size_t position = what.axes.size(); position-- > 0;) {
    steps[what.axes[position]] = count;
    count = count * shape[what.axes[position]];
  }
  const ValueId positions = builder.iota(shape, 0, steps, iteration_order({builder.layout(array)}, shape));
  const ValueId none = builder.constant(Scalar::highest(DType::int64));
  Reduced candidates = what;
  candidates.array = builder.map(P::select, {wins, positions, none});
  const ValueId first = reduce(builder, Reduction::minimum, candidates);
  const Layout in_c_order =
      dense_layout(builder.shape(first), item_bytes(DType::int64), c_order(builder.rank(first)));
  return builder.layout(first) == in_c_order ? first : builder.copy(first, in_c_order);
}

}  // namespace jitscope::ops
