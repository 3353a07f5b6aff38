#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/size.h"

namespace jitscope {

/// Where an array's items lie in its buffer. Strides and offset are in bytes.
struct Layout {
  Sizes shape;
  Sizes strides;
  Size offset;

  [[nodiscard]] size_t rank() const { return shape.size(); }
  bool operator==(const Layout&) const = default;
};

/// Axis numbers. As a memory order, the axis with the largest stride comes first.
using Axes = std::vector<size_t>;

Axes c_order(size_t rank);
Axes fortran_order(size_t rank);
/// The order in which NumPy's iterator would visit these operands, and lay out their result.
Axes iteration_order(const std::vector<Layout>& operands, const Sizes& shape);
/// The order of `np.empty_like(array)` and `array.copy(order="K")`.
Axes order_like(const Layout& layout, int64_t item_bytes);

Layout dense_layout(const Sizes& shape, int64_t item_bytes, const Axes& order);
bool is_dense(const Layout& layout, int64_t item_bytes, const Axes& order);
/// False only when no two items share a byte.
bool may_overlap_itself(const Layout& layout, int64_t item_bytes);

/// Both throw Unsupported where NumPy would raise.
Sizes broadcast_shapes(const Sizes& left, const Sizes& right);
Layout broadcast_to(const Layout& layout, const Sizes& shape);

Layout permuted(const Layout& layout, const Axes& axes);
/// `count` items of one axis, from `start`, `step` apart.
Layout sliced(Layout layout, size_t axis, const Size& start, const Size& count, const Size& step = 1);
Layout without_axis(Layout layout, size_t axis);
Layout with_new_axis(Layout layout, size_t axis);
/// The view that a C-order reshape gives, or nothing where NumPy copies.
std::optional<Layout> reshaped(const Layout& layout, int64_t item_bytes, const Sizes& shape);

}  // namespace jitscope
