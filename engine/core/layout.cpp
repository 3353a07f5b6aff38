#include "engine/core/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

enum class Placement : uint8_t { undecided, stays, moves_inward };

/// Operands that broadcast along either axis have no say, and in a conflict C order wins.
Placement compare_axes(const std::vector<Layout>& operands, size_t outer, size_t inner) {
  Placement placement = Placement::undecided;
  for (const Layout& operand : operands) {
    const double outer_stride = operand.strides[outer].magnitude();
    const double inner_stride = operand.strides[inner].magnitude();
    if (outer_stride == 0 || inner_stride == 0) continue;
    if (inner_stride <= outer_stride) return Placement::stays;
    placement = Placement::moves_inward;
  }
  return placement;
}

Axes by_falling_stride(const Layout& layout) {
  Axes order = c_order(layout.rank());
  std::ranges::stable_sort(order, std::greater{},
                           [&](size_t axis) { return layout.strides[axis].magnitude(); });
  return order;
}

/// The runs of items that lie evenly spaced in memory, innermost last.
struct Run {
  int64_t count;
  int64_t stride;
};

std::vector<Run> even_runs(const Layout& layout) {
  std::vector<Run> runs;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const Run next{layout.shape[axis].value(), layout.strides[axis].value()};
    if (next.count == 1) continue;
    if (!runs.empty() && runs.back().stride == next.count * next.stride) {
      runs.back() = {runs.back().count * next.count, next.stride};
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

/// Nothing unless the shapes differ only in axes of extent 1.
std::optional<Layout> with_other_unit_axes(Layout layout, const Sizes& shape) {
  for (size_t axis = layout.rank(); axis-- > 0;) {
    if (layout.shape[axis] == 1) layout = without_axis(layout, axis);
  }
  for (size_t axis = 0; axis < shape.size() && axis <= layout.rank(); ++axis) {
    if (shape[axis] == 1) layout = with_new_axis(layout, axis);
  }
  return layout.shape == shape ? std::optional(layout) : std::nullopt;
}

}  // namespace

Axes c_order(size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), size_t{0});
  return order;
}

Axes fortran_order(size_t rank) {
  Axes order = c_order(rank);
  std::ranges::reverse(order);
  return order;
}

Axes iteration_order(const std::vector<Layout>& operands, const Sizes& shape) {
  std::vector<Layout> stretched;
  stretched.reserve(operands.size());
  for (const Layout& operand : operands) stretched.push_back(broadcast_to(operand, shape));

  // An insertion sort, because the comparison is not a total order.
  Axes innermost_first = fortran_order(shape.size());
  for (auto next = innermost_first.begin(); next != innermost_first.end(); ++next) {
    auto place = next;
    for (auto other = next; other != innermost_first.begin();) {
      const Placement placement = compare_axes(stretched, *next, *--other);
      if (placement == Placement::stays) break;
      if (placement == Placement::moves_inward) place = other;
    }
    std::rotate(place, next, next + 1);
  }
  return {innermost_first.rbegin(), innermost_first.rend()};
}

Axes order_like(const Layout& layout, int64_t item_bytes) {
  for (const Axes& order : {c_order(layout.rank()), fortran_order(layout.rank())}) {
    if (is_dense(layout, item_bytes, order)) return order;
  }
  return by_falling_stride(layout);
}

Layout dense_layout(const Sizes& shape, int64_t item_bytes, const Axes& order) {
  Layout layout{shape, Sizes(shape.size()), 0};
  // NumPy gives a new empty array no strides, and so no order for a reduction of it to keep.
  if (product(shape) == 0) return layout;
  Size stride = item_bytes;
  for (size_t position = order.size(); position-- > 0;) {
    layout.strides[order[position]] = stride;
    stride = stride * shape[order[position]];
  }
  return layout;
}

bool is_dense(const Layout& layout, int64_t item_bytes, const Axes& order) {
  if (product(layout.shape) == 0) return true;
  const Layout dense = dense_layout(layout.shape, item_bytes, order);
  return std::ranges::all_of(order, [&](size_t axis) {
    return layout.shape[axis] == 1 || layout.strides[axis] == dense.strides[axis];
  });
}

bool may_overlap_itself(const Layout& layout, int64_t item_bytes) {
  if (product(layout.shape) == 0) return false;
  const Axes order = by_falling_stride(layout);
  if (is_dense(layout, item_bytes, order)) return false;
  int64_t span = item_bytes;
  for (size_t position = order.size(); position-- > 0;) {
    const int64_t count = layout.shape[order[position]].value();
    const int64_t stride = std::abs(layout.strides[order[position]].value());
    if (count > 1 && stride < span) return true;
    span += stride * (count - 1);
  }
  return false;
}

Sizes broadcast_shapes(const Sizes& left, const Sizes& right) {
  Sizes shape = left.size() >= right.size() ? left : right;
  const Sizes& shorter = left.size() >= right.size() ? right : left;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Size& extent = shape[shape.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) {
      if (!extent.is_constant() || !shorter[axis].is_constant()) {
        throw NeedsConstant(Why::sizes_may_not_broadcast);
      }
      throw Unsupported(Why::shapes_do_not_broadcast, to_string(left), to_string(right));
    }
  }
  return shape;
}

Layout broadcast_to(const Layout& layout, const Sizes& shape) {
  if (broadcast_shapes(layout.shape, shape) != shape) {
    throw Unsupported(Why::shape_does_not_broadcast, to_string(layout.shape), to_string(shape));
  }
  Layout result{shape, Sizes(shape.size()), layout.offset};
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] != 1) result.strides[shape.size() - layout.rank() + axis] = layout.strides[axis];
  }
  return result;
}

Layout permuted(const Layout& layout, const Axes& axes) {
  Layout result{{}, {}, layout.offset};
  for (const size_t axis : axes) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

Layout sliced(Layout layout, size_t axis, const Size& start, const Size& count, const Size& step) {
  layout.shape[axis] = count;
  if (count == 0) return layout;
  layout.offset = layout.offset + start * layout.strides[axis];
  layout.strides[axis] = layout.strides[axis] * step;
  return layout;
}

Layout without_axis(Layout layout, size_t axis) {
  layout.shape.erase(layout.shape.begin() + static_cast<ptrdiff_t>(axis));
  layout.strides.erase(layout.strides.begin() + static_cast<ptrdiff_t>(axis));
  return layout;
}

Layout with_new_axis(Layout layout, size_t axis) {
  layout.shape.insert(layout.shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  layout.strides.insert(layout.strides.begin() + static_cast<ptrdiff_t>(axis), 0);
  return layout;
}

std::optional<Layout> reshaped(const Layout& layout, int64_t item_bytes, const Sizes& shape) {
  if (shape == layout.shape) return layout;
  Layout result = dense_layout(shape, item_bytes, c_order(shape.size()));
  result.offset = layout.offset;
  if (is_dense(layout, item_bytes, c_order(layout.rank()))) return result;

  if (!product(layout.shape).is_constant()) {
    if (std::optional<Layout> same = with_other_unit_axes(layout, shape)) return same;
  }

  // Each new axis must take a whole number of items from a single run.
  std::vector<Run> runs = even_runs(layout);
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t count = shape[axis].value();
    if (count > 1 && runs.back().count == 1) runs.pop_back();
    Run& run = runs.back();
    if (run.count % count != 0) return std::nullopt;
    result.strides[axis] = run.stride;
    run = {run.count / count, run.stride * count};
  }
  return result;
}

}  // namespace jitscope
