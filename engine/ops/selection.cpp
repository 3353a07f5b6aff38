#include "engine/ops/selection.h"

#include "engine/ops/products.h"

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

using P = Primitive;

ValueId only_item(Builder& builder, ValueId array) { return builder.copy(builder.view(array, {})); }

}  // namespace

ValueId checked_offsets(Builder& builder, ValueId index, const Size& extent, const Size& stride) {
  const Axes every_axis = c_order(builder.rank(index));
  // The check has a pass of its own, so that the offsets can fuse with what reads through them.
  const auto extreme = [&](Reduction reduction) {
    return Size::symbol(
        only_item(builder, builder.reduce(reduction, builder.cast(index, DType::int64), every_axis)));
  };
  const Size least = extreme(Reduction::minimum);
  const Size most = extreme(Reduction::maximum);
  const ValueId is_not_before = builder.compare(P::less_equal, Size(0) - extent, least);
  builder.check(builder.scalar(P::bit_and, {is_not_before, builder.compare(P::less, most, extent)}),
                Why::index_out_of_range);
  const ValueId given = builder.cast(index, DType::int64);
  const ValueId zero = builder.integer(0);
  const ValueId wrap =
      builder.map(P::select, {builder.map(P::less, {given, zero}), builder.integer(extent), zero});
  return builder.map(P::multiply, {builder.map(P::add, {given, wrap}), builder.integer(stride)});
}

ValueId where_true(Builder& builder, ValueId mask, const Sizes& steps) {
  constexpr int64_t bytes = item_bytes(DType::int64);
  const Sizes& shape = builder.shape(mask);
  const Size items = product(shape);
  if (items == 0) return builder.allocate(DType::int64, {0}, {0});
  const Layout flat = dense_layout({items}, bytes, {0});
  const Layout dense = dense_layout(shape, bytes, c_order(shape.size()));
  const Size count = builder.count_true(mask);
  // Each item goes to the place after those of the true ones before it, where the next overwrites a false
  // one.
  const ValueId ones = builder.view(builder.copy(builder.cast(mask, DType::int64), dense), flat);
  const ValueId before = builder.map(P::subtract, {running(builder, Reduction::sum, ones, 0), ones});
  const ValueId places = builder.view(builder.map(P::multiply, {before, builder.integer(bytes)}), dense);
  const ValueId found = builder.allocate(DType::int64, {count + 1}, {0});
  builder.scatter(found, {shape, Sizes(shape.size()), 0}, places,
                  builder.iota(shape, 0, steps, c_order(shape.size())));
  return builder.view(found, dense_layout({count}, bytes, {0}));
}

ValueId running(Builder& builder, Reduction reduction, ValueId array, size_t axis) {
  const Layout dense = builder.result_layout({array}, builder.dtype(array));
  if (product(dense.shape) == 0) return builder.copy(array, dense);
  builder.check(builder.compare(P::less, 0, dense.shape[axis]), Why::running_sum_of_nothing);
  if (builder.math == Math::exact && reduction == Reduction::product && is_complex(builder.dtype(array))) {
    throw Unsupported(Why::complex_product_rounds);
  }
  return builder.scan(reduction, array, axis, dense);
}

}  // namespace jitscope::ops
