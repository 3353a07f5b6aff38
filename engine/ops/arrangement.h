#pragma once

#include <cstdint>
#include <optional>

#include "engine/graph/builder.h"

/// Ops that make arrays or move items about without computing on them.
namespace jitscope::ops {

/// The memory order that NumPy's letter C, F, A or K means for a copy of `model`.
Axes order_named(const Builder& builder, char letter, ValueId model);
bool is_dense_in(const Builder& builder, ValueId array, const Axes& order);
/// Checks a size that only the run knows, for an op that treats a single item apart.
void require_not_one(Builder& builder, const Size& size);
/// A view of `count` items of one axis.
ValueId part_of(Builder& builder, ValueId array, size_t axis, const Size& start, const Size& count);
ValueId transposed(Builder& builder, ValueId array, const Axes& axes);
/// With new axes in front, until it has `rank`.
ValueId with_least_rank(Builder& builder, ValueId array, size_t rank);

ValueId copy_in_order(Builder& builder, ValueId array, const Axes& order);
/// In that dtype and in C order, for an op that only reads it. A copy only where that takes one.
ValueId dense_as(Builder& builder, ValueId array, DType dtype);
ValueId filled(Builder& builder, ValueId item, const Sizes& shape, const Axes& order);
/// Ones on the diagonal `shift` places above the main one.
ValueId eye(Builder& builder, DType dtype, const Sizes& shape, int64_t shift);
/// True on and below the diagonal `shift` places above the main one.
ValueId lower_triangle(Builder& builder, const Sizes& shape, int64_t shift);
/// The diagonal `shift` places above the main one, as the last axis in place of `rows` and `columns`.
Layout diagonal_of(const Layout& layout, size_t rows, size_t columns, int64_t shift);

/// In C order, a view wherever NumPy gives one. One extent may be -1.
ValueId reshape(Builder& builder, ValueId array, Sizes shape);
/// Unlike `reshape`, a view only of a contiguous array.
ValueId ravel(Builder& builder, ValueId array);
ValueId flatten(Builder& builder, ValueId array);
/// `ravel(order="K")`, for an op that only reads the items.
ValueId ravel_in_memory_order(Builder& builder, ValueId array);
/// The same items for an op that only reads them, so that it need not be known whether NumPy would copy.
ValueId items_in_line(Builder& builder, ValueId array);

ValueId concatenate(Builder& builder, const Values& parts, size_t axis, DType dtype);
/// By one shift for each axis.
ValueId roll(Builder& builder, ValueId array, const Sizes& shifts);
/// Each item `count` times, along an axis or else of the flattened array.
ValueId repeat(Builder& builder, ValueId array, const Size& count, std::optional<size_t> axis);
/// A new C-ordered array, with one count for each axis.
ValueId tile(Builder& builder, ValueId array, const Sizes& counts);
/// `destination[...] = value`, which may have extra leading axes of extent 1.
void assign(Builder& builder, ValueId destination, ValueId value);

}  // namespace jitscope::ops
