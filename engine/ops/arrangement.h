#pragma once

#include <cstdint>

#include "engine/graph/builder.h"

/// Ops that make arrays or move items about without computing on them.
namespace jitscope::ops {

ValueId copy_in_order(Builder& builder, ValueId array, const Axes& order);
ValueId filled(Builder& builder, ValueId item, const Sizes& shape, const Axes& order);
/// Ones on the diagonal `shift` places above the main one.
ValueId eye(Builder& builder, DType dtype, const Sizes& shape, int64_t shift);

/// In C order, a view wherever NumPy gives one. One extent may be -1.
ValueId reshape(Builder& builder, ValueId array, Sizes shape);
/// Unlike `reshape`, a view only of a contiguous array.
ValueId ravel(Builder& builder, ValueId array);
ValueId flatten(Builder& builder, ValueId array);

ValueId concatenate(Builder& builder, const Values& parts, size_t axis, DType dtype);
ValueId roll(Builder& builder, ValueId array, int64_t shift, size_t axis);
/// `destination[...] = value`, which may have extra leading axes of extent 1.
void assign(Builder& builder, ValueId destination, ValueId value);

}  // namespace jitscope::ops
