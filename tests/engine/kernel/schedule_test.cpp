#include "engine/kernel/schedule.h"

#include <gmock/gmock.h>

#include "engine/graph/builder.h"
#include "engine/runtime/arena.h"

namespace jitscope {
namespace {

using P = Primitive;

class Scheduling : public testing::Test {
 protected:
  ValueId input(const Sizes& shape) {
    return b.input(DType::float64, dense_layout(shape, 8, c_order(shape.size())));
  }
  ValueId rows(ValueId array, int64_t start, int64_t count) {
    return b.view(array, sliced(b.layout(array), 0, start, count));
  }
  Schedule finish(const Values& results) { return schedule(b.finish(results)); }

  Builder b;
};

TEST_F(Scheduling, ElementwiseOpsShareOneFlatLoopAndNoMemory) {
  const ValueId x = input({10, 20});
  const Schedule plan = finish({b.map(P::add, {b.map(P::multiply, {x, x}), x})});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_EQ(to_string(plan.kernels[0], {}),
            "for i0 < 200\n"
            "  r0: float64 = buffer0[i0]\n"
            "  r1: float64 = multiply r0, r0\n"
            "  r2: float64 = add r1, r0\n"
            "  buffer1[i0] = r2\n");
}

TEST_F(Scheduling, ARowThatIsReadTwiceLivesInScratch) {
  const ValueId roots = b.map(P::sqrt, {input({1000, 64})});
  const Schedule plan = finish({b.map(P::divide, {roots, b.reduce(Reduction::sum, roots, {1})})});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_EQ(plan.kernels[0].scratch_bytes, 64 * 8 + 64);
  EXPECT_EQ(plan_arena(plan).bytes, 0);
}

TEST_F(Scheduling, AShiftedReadFinishesBeforeTheWriteStarts) {
  const ValueId x = input({100});
  b.store(rows(x, 1, 99), b.map(P::add, {rows(x, 1, 99), rows(x, 0, 99)}));
  EXPECT_EQ(finish({}).kernels.size(), 2U);
}

TEST_F(Scheduling, DisjointHalvesFuseAndOnlyWhatIsOverwrittenIsSaved) {
  const ValueId x = input({100});
  b.store(rows(x, 0, 50), b.map(P::add, {rows(x, 0, 50), rows(x, 50, 50)}));
  const Schedule plan = finish({});
  ASSERT_EQ(plan.kernels.size(), 1U);
  ASSERT_EQ(plan.kernels[0].overwrites.size(), 1U);
  EXPECT_EQ(plan.kernels[0].overwrites[0].extents, Extents{50});
}

TEST_F(Scheduling, ALongSumIsSplitButALongFloatProductIsNot) {
  const ValueId x = input({1'000'000});
  const ValueId y = input({999'999});
  const Schedule plan = finish({b.reduce(Reduction::sum, x, {0}), b.reduce(Reduction::product, y, {0})});
  ASSERT_EQ(plan.kernels.size(), 3U);
  EXPECT_GT(plan.kernels[0].chunks(), 10);
  EXPECT_EQ(plan.kernels[2].chunks(), 1);
}

TEST_F(Scheduling, TemporariesWhoseLivesDoNotMeetShareBytes) {
  ValueId x = input({1000});
  for (int64_t length = 999; length > 990; --length) {
    x = b.map(P::add, {rows(x, 0, length), rows(x, 1, length)});
  }
  const Schedule plan = finish({x});
  EXPECT_EQ(plan.kernels.size(), 9U);
  EXPECT_LE(plan_arena(plan).bytes, 2 * 8000);
}

}  // namespace
}  // namespace jitscope
