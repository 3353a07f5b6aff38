#include "engine/core/layout.h"

#include <gtest/gtest.h>

#include "engine/core/errors.h"

namespace jitscope {
namespace {

Layout dense(const Sizes& shape) { return dense_layout(shape, 8, c_order(shape.size())); }

TEST(Size, EqualPolynomialsCompareEqual) {
  const Size n = Size::symbol(1);
  const Size k = Size::symbol(2);
  EXPECT_EQ((n + k) * (n - k), n * n - k * k);
  EXPECT_NE(n * k, n + k);
  EXPECT_EQ((n + 3 - n).value(), 3);
  EXPECT_EQ(to_string(n * k * 8 + 16), "8*%1*%2 + 16");
}

TEST(Size, RefusesToGuessOrWrap) {
  EXPECT_THROW(static_cast<void>(Size::symbol(1).value()), Unsupported);
  EXPECT_THROW(Size(INT64_MAX) * 2, Unsupported);
}

TEST(Layout, ASliceMayMoveWithALoopCounter) {
  const Size n = Size::symbol(0);
  const Size k = Size::symbol(1);
  const Layout tail_of_row = without_axis(sliced(sliced(dense({n, n}), 0, k, 1), 1, k, n - k), 0);
  EXPECT_EQ(tail_of_row, (Layout{{n - k}, {8}, (n + 1) * k * 8}));
}

TEST(Layout, ResultsKeepTheOperandsOrderAndCWinsAConflict) {
  const Layout fortran = dense_layout({3, 4}, 8, fortran_order(2));
  EXPECT_EQ(iteration_order({fortran, dense({4})}, {3, 4}), fortran_order(2));
  EXPECT_EQ(iteration_order({fortran, dense({3, 4})}, {3, 4}), c_order(2));
}

TEST(Layout, ReshapeIsAViewOnlyWhereItemsAreEvenlySpaced) {
  const Layout every_other_row = sliced(dense({8, 6}), 0, 0, 4, 2);
  EXPECT_EQ(reshaped(every_other_row, 8, {2, 2, 3, 2}).value().strides, (Sizes{192, 96, 16, 8}));
  EXPECT_FALSE(reshaped(every_other_row, 8, {24}));
}

TEST(Layout, Broadcasting) {
  EXPECT_EQ(broadcast_shapes({5, 1, 0}, {3, 1}), (Sizes{5, 3, 0}));
  EXPECT_THROW(broadcast_shapes({2}, {3}), Unsupported);
  EXPECT_TRUE(may_overlap_itself(broadcast_to(dense({3}), {2, 3}), 8));
  EXPECT_FALSE(may_overlap_itself(sliced(dense({4, 4}), 1, 3, 4, -1), 8));
}

}  // namespace
}  // namespace jitscope
