#include <gmock/gmock.h>

#include "engine/core/errors.h"
#include "engine/graph/builder.h"
#include "engine/graph/passes.h"
#include "engine/graph/print.h"
#include "engine/kernel/schedule.h"

namespace jitscope {
namespace {

using P = Primitive;
using testing::HasSubstr;
using testing::Not;

Layout vector_of(const Size& length) { return dense_layout({length}, 8, c_order(1)); }

/// `for k in range(n): u[k:] *= 2`, with the counter checked against a side exit in an inlined frame.
Graph loop_over_moving_slice() {
  Builder b;
  const ValueId n = b.input(DType::int64, {});
  const ValueId u = b.input(DType::float64, vector_of(Size::symbol(n)));
  const ValueId only_needed_to_resume = b.map(P::negate, {n});
  const FrameStateId caller = b.frame_state({.bytecode_offset = 40, .live = {only_needed_to_resume}});
  const ValueId zero = b.number(DType::int64, 0);
  b.loop(b.map(P::less, {zero, n}), {zero}, [&](const Values& carried) {
    const ValueId k = carried[0];
    b.check(b.map(P::less, {k, n}), b.frame_state({.caller = caller, .bytecode_offset = 12, .live = {k, u}}));
    const ValueId tail =
        b.view(u, sliced(b.layout(u), 0, Size::symbol(k), Size::symbol(n) - Size::symbol(k)));
    b.store(tail, b.map(P::multiply, {tail, b.number(DType::float64, 2)}));
    b.map(P::absolute, {tail});
    const ValueId next = b.map(P::add, {k, b.number(DType::int64, 1)});
    return Values{b.map(P::less, {next, n}), next};
  });
  return b.finish({});
}

TEST(Graph, HoldsLoopsMutationSymbolicSizesAndSideExits) {
  const std::string text = to_string(optimise(loop_over_moving_slice()));
  EXPECT_THAT(text, HasSubstr("= loop"));
  EXPECT_THAT(text, HasSubstr("\n  store"));
  EXPECT_THAT(text, HasSubstr("float64(%0 + -1*%5,) = view[offset 8*%5"));
  EXPECT_THAT(text, HasSubstr("or resume at 12"));
  EXPECT_THAT(text, HasSubstr("negate")) << "the caller's frame state needs it";
  EXPECT_THAT(text, Not(HasSubstr("absolute")));
}

TEST(Graph, WhatHasNoKernelsIsRefusedWithAReason) {
  EXPECT_THROW(schedule(loop_over_moving_slice()), Unsupported);
}

TEST(Graph, DeadCodeThatCanWarnOrCallsPythonStays) {
  Builder b;
  const ValueId x = b.input(DType::float64, vector_of(4));
  b.map(P::sqrt, {x});
  b.map(P::negate, {x});
  b.callback(7, {x}, {}, b.frame_state({}));
  const Graph graph = optimise(b.finish({}));
  EXPECT_EQ(to_string(graph),
            "take %0: float64(4,)\n%1: float64(4,) = sqrt %0\ncallback[7] %0 or resume at 0\nyield\n");
}

TEST(Verify, AValueCannotEscapeItsRegion) {
  Builder b;
  ValueId inner = 0;
  const auto side = [&] { return Values{inner = b.number(DType::int64, 1)}; };
  b.branch(b.input(DType::boolean, {}), side, side);
  EXPECT_THROW(verify(b.finish({inner})), InternalError);
}

TEST(Verify, BothSidesOfABranchYieldOneType) {
  Builder b;
  b.branch(
      b.input(DType::boolean, {}), [&] { return Values{b.number(DType::int64, 1)}; },
      [&] { return Values{b.number(DType::float64, 1)}; });
  EXPECT_THROW(verify(b.finish({})), InternalError);
}

TEST(Verify, AMapDoesNotMixDTypes) {
  Builder b;
  b.map(P::add, {b.number(DType::int64, 1), b.number(DType::float64, 1)});
  EXPECT_THROW(verify(b.finish({})), InternalError);
}

}  // namespace
}  // namespace jitscope
