#include "engine/ops/arrangement.h"

#include <algorithm>
#include <cmath>

#include <utility>
#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

/// A new C-ordered array of `shape` with the items of `array`.
ValueId copy_reshaped(Builder& builder, ValueId array, const Sizes& shape) {
  const DType dtype = builder.dtype(array);
  const ValueId result = builder.allocate(dtype, shape, c_order(shape.size()));
  const Layout as_source =
      dense_layout(builder.shape(array), item_bytes(dtype), c_order(builder.rank(array)));
  builder.store(builder.view(result, as_source), array);
  return result;
}

/// What -1 stands for beside `given`; negative if nothing can.
Size missing_extent(const Builder& builder, Sizes whole, const Sizes& given) {
  int64_t divisor = 1;
  for (const Size& extent : given) {
    const auto same = std::ranges::find(whole, extent);
    if (same != whole.end() && builder.bounds(extent).low > 0) {
      whole.erase(same);
    } else {
      divisor = (extent * divisor).value();
    }
  }
  if (divisor <= 0) return -1;
  return divisor == 1 ? product(whole) : product(whole).value() / divisor;
}

/// NumPy sorts from the outermost axis here, and from the innermost in a ufunc; ties tell them apart.
Axes concatenation_order(const Builder& builder, const Values& parts) {
  const size_t rank = builder.rank(parts[0]);
  Sizes shape(rank, 2);
  std::vector<Layout> mirrored;
  for (const ValueId part : parts) {
    // Ranking strides backwards, on reversed axes, turns one sort into the other.
    const Layout layout = permuted(builder.layout(part), fortran_order(rank));
    Layout ranked{shape, Sizes(rank), 0};
    for (size_t axis = 0; axis < rank; ++axis) {
      if (layout.shape[axis] != 1) {
        ranked.strides[axis] =
            static_cast<int64_t>(1e15 - 1e12 * std::log2(1 + layout.strides[axis].magnitude()));
      }
    }
    mirrored.push_back(std::move(ranked));
  }
  Axes order = iteration_order(mirrored, shape);
  std::ranges::reverse(order);
  for (size_t& axis : order) axis = rank - 1 - axis;
  return order;
}

/// From 0 to the extent.
Size wrapped_shift(Builder& builder, const Size& shift, const Size& extent) {
  if (extent == 0) return 0;
  const Bounds room = builder.bounds(extent);
  if (shift.is_constant() && std::abs(static_cast<long double>(shift.value())) <= room.low) {
    return shift.value() < 0 ? extent + shift : shift;
  }
  if (shift.is_constant() && extent.is_constant()) {
    return (shift.value() % extent.value() + extent.value()) % extent.value();
  }
  builder.check(builder.compare(Primitive::less, 0, extent), Why::roll_of_nothing);
  const ValueId divisor = builder.integer(builder.assume(extent, {1, room.high}));
  const ValueId turns = builder.scalar(Primitive::divide, {builder.integer(shift), divisor});
  const Size rest = builder.size_of(builder.scalar(
      Primitive::subtract, {builder.integer(shift), builder.scalar(Primitive::multiply, {turns, divisor})}));
  return builder.assume(builder.choose(builder.compare(Primitive::less, rest, 0), rest + extent, rest),
                        {0, room.high - 1});
}

/// What uses the result can fuse with it, which copies of its parts would prevent.
ValueId gather_rolled(Builder& builder, ValueId array, const Sizes& shifts, const Axes& order) {
  const Layout window = builder.layout(array);
  ValueId offsets = builder.integer(0);
  for (size_t axis = 0; axis < shifts.size(); ++axis) {
    if (shifts[axis] == 0) continue;
    const Size wrapped = wrapped_shift(builder, shifts[axis], window.shape[axis]);
    Sizes steps(window.rank());
    steps[axis] = 1;
    const ValueId is_from_the_end =
        builder.map(Primitive::less, {builder.iota(window.shape, 0, steps, order), builder.integer(wrapped)});
    const ValueId moved =
        builder.map(Primitive::select,
                    {is_from_the_end, builder.integer((window.shape[axis] - wrapped) * window.strides[axis]),
                     builder.integer(wrapped * window.strides[axis] * -1)});
    offsets = builder.map(Primitive::add, {offsets, moved});
  }
  return builder.gather(array, window, offsets, order);
}

}  // namespace

Axes order_named(const Builder& builder, char letter, ValueId model) {
  const size_t rank = builder.rank(model);
  if (letter == 'K') return order_like(builder.layout(model), item_bytes(builder.dtype(model)));
  const bool is_fortran = letter == 'F' || (letter == 'A' && !is_dense_in(builder, model, c_order(rank)) &&
                                            is_dense_in(builder, model, fortran_order(rank)));
  return is_fortran ? fortran_order(rank) : c_order(rank);
}

bool is_dense_in(const Builder& builder, ValueId array, const Axes& order) {
  if (is_dense(builder.layout(array), item_bytes(builder.dtype(array)), order)) return true;
  // A short enough run, or a slice that turns out to be whole, would be dense after all.
  if (!std::ranges::all_of(builder.shape(array), &Size::is_constant)) {
    throw NeedsConstant(Why::contiguity_unknown);
  }
  return false;
}

void require_not_one(Builder& builder, const Size& size) {
  builder.check(builder.compare(Primitive::not_equal, size, 1), Why::axis_holds_one_item);
}

ValueId part_of(Builder& builder, ValueId array, size_t axis, const Size& start, const Size& count) {
  return builder.view(array, sliced(builder.layout(array), axis, start, count));
}

ValueId transposed(Builder& builder, ValueId array, const Axes& axes) {
  return builder.view(array, permuted(builder.layout(array), axes));
}

ValueId with_least_rank(Builder& builder, ValueId array, size_t rank) {
  while (builder.rank(array) < rank) array = builder.view(array, with_new_axis(builder.layout(array), 0));
  return array;
}

ValueId copy_in_order(Builder& builder, ValueId array, const Axes& order) {
  return filled(builder, array, builder.shape(array), order);
}

ValueId dense_as(Builder& builder, ValueId array, DType dtype) {
  const ValueId cast = builder.cast(array, dtype);
  const Axes order = c_order(builder.rank(cast));
  return is_dense(builder.layout(cast), item_bytes(dtype), order) ? cast
                                                                  : copy_in_order(builder, cast, order);
}

ValueId filled(Builder& builder, ValueId item, const Sizes& shape, const Axes& order) {
  return builder.copy(item, dense_layout(shape, item_bytes(builder.dtype(item)), order));
}

ValueId eye(Builder& builder, DType dtype, const Sizes& shape, int64_t shift) {
  const ValueId above_diagonal = builder.iota(shape, Size(0) - shift, {-1, 1}, c_order(2));
  return builder.cast(builder.map(Primitive::equal, {above_diagonal, builder.number(DType::int64, 0)}),
                      dtype);
}

ValueId lower_triangle(Builder& builder, const Sizes& shape, int64_t shift) {
  const ValueId above_diagonal = builder.iota(shape, Size(0) - shift, {-1, 1}, c_order(2));
  return builder.map(Primitive::less_equal, {above_diagonal, builder.number(DType::int64, 0)});
}

Layout diagonal_of(const Layout& layout, size_t rows, size_t columns, int64_t shift) {
  const Size first_row = shift < 0 ? Size(0) - shift : 0;
  const Size first_column = std::max<int64_t>(shift, 0);
  const Size height = layout.shape[rows] - first_row;
  const Size width = layout.shape[columns] - first_column;
  const Size count =
      shift == 0 && height == width ? height : std::max<int64_t>(std::min(height.value(), width.value()), 0);
  Layout result = sliced(sliced(layout, rows, first_row, count), columns, first_column, count);
  result = without_axis(without_axis(result, std::max(rows, columns)), std::min(rows, columns));
  result.shape.push_back(count);
  result.strides.push_back(layout.strides[rows] + layout.strides[columns]);
  return result;
}

ValueId reshape(Builder& builder, ValueId array, Sizes shape) {
  const Reason failure(Why::shape_does_not_reshape, to_string(builder.shape(array)), to_string(shape));
  if (const auto unknown = std::ranges::find(shape, Size(-1)); unknown != shape.end()) {
    *unknown = 1;
    *unknown = missing_extent(builder, builder.shape(array), shape);
  }
  for (const Size& extent : shape) {
    builder.check(builder.compare(Primitive::less_equal, 0, extent), failure);
    // Two such extents could multiply past 64 bits.
    if (!extent.is_constant() && builder.bounds(extent).high > 0x1p48L) {
      throw NeedsConstant(Why::new_shape_unknown);
    }
  }
  builder.check(builder.compare(Primitive::equal, product(shape), product(builder.shape(array))), failure);
  const int64_t bytes = item_bytes(builder.dtype(array));
  if (const auto layout = reshaped(builder.layout(array), bytes, shape)) return builder.view(array, *layout);
  const ValueId dense = copy_in_order(builder, array, c_order(builder.rank(array)));
  return builder.view(dense, dense_layout(shape, bytes, c_order(shape.size())));
}

ValueId ravel(Builder& builder, ValueId array) {
  const bool contiguous = is_dense_in(builder, array, c_order(builder.rank(array)));
  return contiguous ? reshape(builder, array, {product(builder.shape(array))}) : flatten(builder, array);
}

ValueId flatten(Builder& builder, ValueId array) {
  return copy_reshaped(builder, array, {product(builder.shape(array))});
}

ValueId ravel_in_memory_order(Builder& builder, ValueId array) {
  const ValueId sorted =
      transposed(builder, array, iteration_order({builder.layout(array)}, builder.shape(array)));
  const bool is_line =
      is_dense(builder.layout(sorted), item_bytes(builder.dtype(array)), c_order(builder.rank(array)));
  return is_line ? ravel(builder, sorted) : flatten(builder, sorted);
}

ValueId items_in_line(Builder& builder, ValueId array) {
  if (builder.rank(array) == 1) return array;
  const bool is_line =
      is_dense(builder.layout(array), item_bytes(builder.dtype(array)), c_order(builder.rank(array)));
  return is_line ? ravel(builder, array) : flatten(builder, array);
}

ValueId concatenate(Builder& builder, const Values& parts, size_t axis, DType dtype) {
  Sizes shape = builder.shape(parts[0]);
  Size total = 0;
  for (const ValueId part : parts) {
    if (builder.rank(part) == shape.size()) shape[axis] = builder.shape(part)[axis];
    if (builder.rank(part) != shape.size()) throw Unsupported(Why::join_shapes);
    for (size_t each = 0; each < shape.size(); ++each) {
      builder.check(builder.compare(Primitive::equal, builder.shape(part)[each], shape[each]),
                    Why::join_shapes);
    }
    total = total + shape[axis];
  }
  shape[axis] = total;
  const auto is_in_c_order = [&](ValueId part) {
    return iteration_order({builder.layout(part)}, builder.shape(part)) == c_order(shape.size());
  };
  // A part with one row or none has no say in the memory order.
  for (const ValueId part : std::ranges::all_of(parts, is_in_c_order) ? Values{} : parts) {
    for (const Size& extent : builder.shape(part)) {
      if (extent.is_constant()) continue;
      builder.check(builder.compare(Primitive::less, 1, extent), Why::join_of_flat);
    }
  }
  const ValueId result = builder.allocate(dtype, shape, concatenation_order(builder, parts));
  Size start = 0;
  for (const ValueId part : parts) {
    const Size& count = builder.shape(part)[axis];
    builder.store(part_of(builder, result, axis, start, count), part);
    start = start + count;
  }
  return result;
}

ValueId roll(Builder& builder, ValueId array, const Sizes& shifts) {
  const DType dtype = builder.dtype(array);
  const Axes order = order_like(builder.layout(array), item_bytes(dtype));
  if (builder.prefers_gathers && builder.rank(array) > 0) return gather_rolled(builder, array, shifts, order);
  const ValueId result = builder.allocate(dtype, builder.shape(array), order);
  // Each axis that is rolled cuts every block in two, and the halves change places.
  std::vector<std::pair<ValueId, ValueId>> blocks{{result, array}};
  for (size_t axis = 0; axis < shifts.size(); ++axis) {
    if (shifts[axis] == 0) continue;
    const Size extent = builder.shape(array)[axis];
    const Size wrapped = wrapped_shift(builder, shifts[axis], extent);
    const Size moved = extent - wrapped;
    for (const auto& [to, from] : std::exchange(blocks, {})) {
      blocks.emplace_back(part_of(builder, to, axis, wrapped, moved), part_of(builder, from, axis, 0, moved));
      blocks.emplace_back(part_of(builder, to, axis, 0, wrapped),
                          part_of(builder, from, axis, moved, wrapped));
    }
  }
  for (const auto& [to, from] : blocks) builder.store(to, from);
  return result;
}

ValueId repeat(Builder& builder, ValueId array, const Size& count, std::optional<size_t> axis) {
  const size_t inner = axis ? *axis + 1 : builder.rank(array);
  Layout stretched = with_new_axis(builder.layout(array), inner);
  stretched.shape[inner] = count;
  Sizes shape = axis ? builder.shape(array) : Sizes{product(builder.shape(array))};
  shape[axis.value_or(0)] = shape[axis.value_or(0)] * count;
  return copy_reshaped(builder, builder.view(array, stretched), shape);
}

ValueId tile(Builder& builder, ValueId array, const Sizes& counts) {
  Layout stretched = builder.layout(array);
  Sizes shape = stretched.shape;
  for (size_t axis = shape.size(); axis-- > 0;) {
    stretched = with_new_axis(stretched, axis);
    stretched.shape[axis] = counts[axis];
    shape[axis] = shape[axis] * counts[axis];
  }
  return copy_reshaped(builder, builder.view(array, stretched), shape);
}

void assign(Builder& builder, ValueId destination, ValueId value) {
  Layout layout = builder.layout(value);
  while (layout.rank() > builder.rank(destination) && layout.shape[0] == 1) layout = without_axis(layout, 0);
  builder.store(destination, layout.rank() == builder.rank(value) ? value : builder.view(value, layout));
}

}  // namespace jitscope::ops
