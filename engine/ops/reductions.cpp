#include "engine/ops/reductions.h"

#include <algorithm>
#include <cmath>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/ops/products.h"
#include "engine/ops/sum_order.h"
#include "engine/ops/ufuncs.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

using P = Primitive;

Size items_reduced(const Builder& builder, const Reduced& what) {
  Size count = 1;
  for (const size_t axis : what.axes) count = count * builder.shape(what.array)[axis];
  return count;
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

bool is_extreme(Reduction reduction) {
  return reduction == Reduction::maximum || reduction == Reduction::minimum;
}

/// NumPy divides by an intp, so a float32 quotient is taken in float64.
ValueId divided(Builder& builder, ValueId total, const Size& count, bool is_scalar = false) {
  const DType own = builder.dtype(total);
  // Only a complex quotient can warn here, and a complex64 scalar meets an intp in the ufunc.
  builder.begin_step(is_scalar && own == DType::complex128 ? "scalar divide" : "divide");
  const DType wide = is_complex(own) ? DType::complex128 : DType::float64;
  const ValueId divisor = count.is_constant() ? builder.number(wide, static_cast<double>(count.value()))
                                              : builder.cast(builder.integer(count), wide);
  return builder.cast(builder.map(P::divide, {builder.cast(total, wide), divisor}), own);
}

ValueId mean_with_kept_axes(Builder& builder, Reduced what, bool is_scalar = false) {
  const DType own = builder.dtype(what.array);
  what.dtype = what.dtype.value_or(is_inexact(own) ? own : DType::float64);
  what.keepdims = true;
  if (!is_inexact(*what.dtype)) throw Unsupported(Why::integer_mean);
  const Size count = items_reduced(builder, what);
  builder.check(builder.compare(P::less, 0, count), Why::mean_of_nothing);
  return divided(builder, reduce(builder, Reduction::sum, what), count, is_scalar);
}

/// `adding_site` names the sum of a complex number's two squares, if that is an op of its own.
ValueId squared_magnitude(Builder& builder, ValueId value, const char* adding_site = nullptr) {
  if (!is_complex(builder.dtype(value))) return builder.map(P::multiply, {value, value});
  const ValueId real = squared_magnitude(builder, builder.map(P::real_part, {value}));
  const ValueId imaginary = squared_magnitude(builder, builder.map(P::imaginary_part, {value}));
  if (adding_site != nullptr) builder.begin_step(adding_site);
  return builder.map(P::add, {real, imaginary});
}

/// NumPy keeps a float16 product in float32 along its innermost loop, and rounds between two such loops.
DType dtype_of_half_product(const Builder& builder, const Reduced& what) {
  const Layout& layout = builder.layout(what.array);
  Axes loops = iteration_order({layout}, layout.shape);
  std::erase_if(loops, [&](size_t axis) { return layout.shape[axis].value() == 1; });
  const auto is_reduced = [&](size_t axis) { return std::ranges::binary_search(what.axes, axis); };
  if (loops.empty() || !is_reduced(loops.back())) return DType::float16;
  const bool is_one_loop =
      std::ranges::count_if(loops, is_reduced) == 1 ||
      (std::ranges::all_of(loops, is_reduced) && is_dense(layout, item_bytes(DType::float16), loops));
  if (is_one_loop && builder.dtype(what.array) == DType::float16) return DType::float32;
  throw Unsupported(Why::product_of_float16);
}

/// How a reduction runs.
struct Fold {
  Reduction reduction;
  DType working;
  FoldOrder order;
};

Layout layout_of_masked(const Builder& builder, const Reduced& what, DType dtype) {
  return builder.result_layout({what.array, what.mask.value()}, dtype);
}

Fold exact_sum(Builder& builder, const Reduced& what, DType result) {
  const DType own = builder.dtype(what.array);
  // Sums of so few bits never round.
  if (!is_inexact(own) && item_bytes(own) <= 2 && result == DType::float64 && !what.initial) {
    return {Reduction::sum, result};
  }
  const Layout items = what.mask ? layout_of_masked(builder, what, own) : builder.layout(what.array);
  const FoldOrder order = order_of_sum(builder, items, what.axes, own != result);
  const bool is_pairwise = order.kind == FoldOrder::Kind::pairwise;
  if (what.mask && is_pairwise) {
    throw Unsupported(Why::sum_with_where);
  }
  const bool starts_elsewhere = what.initial && builder.constant_of(*what.initial) != Scalar::of(result, 0);
  if (starts_elsewhere &&
      (result == DType::float16 || !is_float(result) || builder.may_hold_negative_zero(*what.initial) ||
       !is_single_run(builder, order, items_reduced(builder, what)))) {
    throw Unsupported(Why::sum_with_initial);
  }
  if (result != DType::float16 || !is_pairwise) return {Reduction::sum, result, order};
  if (!is_single_run(builder, order, items_reduced(builder, what))) {
    throw Unsupported(Why::sum_of_float16);
  }
  return {Reduction::sum, DType::float32, order};
}

Fold fold_for(Builder& builder, Reduction reduction, const Reduced& what, DType result) {
  const bool is_exact = builder.math == Math::exact && is_inexact(result);
  if (is_extreme(reduction)) {
    const bool zeros_may_tie =
        is_exact && (builder.dtype(what.array) != result || builder.may_hold_negative_zero(what.array) ||
                     (what.initial && builder.may_hold_negative_zero(*what.initial)));
    if (!zeros_may_tie) return {reduction, result};
    return {reduction == Reduction::maximum ? Reduction::marked_maximum : Reduction::marked_minimum, result};
  }
  if (reduction == Reduction::sum) {
    if (is_exact) return exact_sum(builder, what, result);
    return {reduction, result == DType::float16 ? DType::float32 : result};
  }
  if (is_exact && is_complex(result)) throw Unsupported(Why::complex_product_rounds);
  return {reduction, result == DType::float16 ? dtype_of_half_product(builder, what) : result};
}

void require_no_zero_tie(Builder& builder, Reduction marked, ValueId extremes) {
  const ValueId mark = builder.constant(zero_tie_mark(marked, builder.dtype(extremes)));
  builder.check_all(builder.map(P::not_equal, {extremes, mark}), Why::zeros_tie, true);
}

void require_items(Builder& builder, const Reduced& what) {
  if (is_complex(what.dtype.value_or(builder.dtype(what.array)))) {
    throw Unsupported(Why::complex_extremum);
  }
  if (what.initial) return;
  if (what.mask) throw Unsupported(Why::extremum_with_where);
  builder.check(builder.compare(P::less, 0, items_reduced(builder, what)), Why::extremum_of_nothing);
}

}  // namespace

DType result_dtype(const Builder& builder, Reduction reduction, const Reduced& what) {
  const DType own = builder.dtype(what.array);
  if (what.dtype || is_extreme(reduction) || is_inexact(own)) return what.dtype.value_or(own);
  return is_unsigned(own) ? DType::uint64 : DType::int64;
}

ValueId reduce(Builder& builder, Reduction reduction, const Reduced& what) {
  const DType dtype = result_dtype(builder, reduction, what);
  if (is_extreme(reduction)) require_items(builder, what);
  if (!may_reorder(reduction, dtype) &&
      (what.initial || (what.mask && dtype != DType::float32 && dtype != DType::float64))) {
    throw Unsupported(Why::product_arguments);
  }
  builder.begin_step("reduce");
  const auto [combined, working, order] = fold_for(builder, reduction, what, dtype);
  ValueId items = builder.cast(builder.cast(what.array, dtype), working);
  if (what.mask) {
    const ValueId mask =
        builder.view(*what.mask, broadcast_to(builder.layout(*what.mask), builder.shape(items)));
    items =
        builder.copy(builder.map(P::select, {mask, items, builder.constant(identity_of(reduction, working))}),
                     layout_of_masked(builder, what, working));
  }
  // The cast of an empty array has no strides, but the result takes its order from the array's own.
  if (product(builder.shape(items)) == 0 && !what.mask) {
    items = builder.view(items, {builder.shape(items), builder.layout(what.array).strides});
  }
  ValueId total = builder.reduce(combined, items, what.axes, order);
  // An empty array that NumPy has made has no order to hand on.
  const Size count = product(builder.shape(items));
  if (!count.is_constant() && !is_dense_in(builder, total, c_order(builder.rank(total)))) {
    builder.check(builder.compare(P::less, 0, count), Why::turns_out_empty, true);
  }
  if (what.initial) {
    total = builder.map(combiner_of(combined, working), {builder.cast(*what.initial, working), total});
  }
  if (combined != reduction) require_no_zero_tie(builder, combined, total);
  return without_reduced_axes(builder, builder.cast(total, dtype), what);
}

ValueId mean(Builder& builder, const Reduced& what) {
  if (what.dtype || builder.dtype(what.array) != DType::float16) {
    const bool is_scalar = !what.keepdims && what.axes.size() == builder.rank(what.array);
    return without_reduced_axes(builder, mean_with_kept_axes(builder, what, is_scalar), what);
  }
  Reduced singles = what;
  singles.dtype = DType::float32;
  return builder.cast(mean(builder, singles), DType::float16);
}

ValueId variance(Builder& builder, const Reduced& what, int64_t ddof, const char* squaring_site) {
  const Size freedom = items_reduced(builder, what) - ddof;
  builder.check(builder.compare(P::less, 0, freedom), Why::variance_freedom);
  if (what.dtype) throw Unsupported(Why::variance_dtype);
  const ValueId centre = mean_with_kept_axes(builder, what);
  builder.begin_step("subtract");
  const ValueId deviation =
      builder.map(P::subtract, {builder.cast(what.array, builder.dtype(centre)), centre});
  builder.begin_step(squaring_site);
  Reduced squares = what;
  squares.array = squared_magnitude(builder, deviation, "add");
  return divided(builder, reduce(builder, Reduction::sum, squares), freedom);
}

ValueId euclidean_norm(Builder& builder, Reduced what, const LibraryFunction& matmul_loop) {
  const DType result = part_dtype(builder.dtype(what.array));
  if (builder.math == Math::fast) {
    if (result == DType::float16) what.array = builder.cast(what.array, DType::float32);
    what.array = squared_magnitude(builder, what.array);
    return builder.map(P::sqrt, {builder.cast(reduce(builder, Reduction::sum, what), result)});
  }
  const ValueId line = ravel_in_memory_order(builder, what.array);
  const auto squared_length = [&](int64_t part_offset) {
    Layout layout = builder.layout(line);
    layout.offset = layout.offset + part_offset;
    const ValueId part = builder.view(line, layout, result);
    return matmul(builder, matmul_loop, part, part, result);
  };
  ValueId total = squared_length(0);
  if (is_complex(builder.dtype(line))) {
    // Each of NumPy's three ops warns for itself.
    builder.begin_step(builder.site().name);
    const ValueId of_imaginary_parts = squared_length(item_bytes(result));
    builder.begin_step("scalar add");
    total = builder.map(P::add, {total, of_imaginary_parts});
  }
  const ValueId norm = builder.map(P::sqrt, {total});
  return what.keepdims ? with_least_rank(builder, norm, what.axes.size()) : norm;
}

ValueId sum_of_rows(Builder& builder, ValueId array) {
  const FoldOrder order{builder.math == Math::exact ? FoldOrder::Kind::sequential : FoldOrder::Kind::any};
  const ValueId total = builder.reduce(Reduction::sum, array, {0}, order);
  const auto require_finite = [&](ValueId floats) {
    const ValueId infinity = builder.number(builder.dtype(floats), HUGE_VAL);
    builder.check_all(builder.map(P::less, {builder.map(P::absolute, {floats}), infinity}),
                      Why::builtin_sum_not_finite, true);
  };
  if (builder.math == Math::exact && is_complex(builder.dtype(total))) {
    for (const P part : {P::real_part, P::imaginary_part}) require_finite(builder.map(part, {total}));
  } else if (builder.math == Math::exact) {
    require_finite(total);
  }
  return without_reduced_axes(builder, total, {.axes = {0}});
}

ValueId standard_deviation(Builder& builder, const Reduced& what, int64_t ddof, const char* squaring_site) {
  const ValueId squared = variance(builder, what, ddof, squaring_site);
  builder.begin_step("sqrt");
  return builder.map(P::sqrt, {squared});
}

ValueId position_of(Builder& builder, Reduction extreme, const Reduced& what) {
  // Two plain reductions vectorise and split across threads; one that carries an index does neither.
  const ValueId array = what.array;
  require_items(builder, what);
  builder.begin_step("reduce");
  const ValueId best = builder.reduce(extreme, array, what.axes);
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
