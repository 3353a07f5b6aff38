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
  Schedule finish(const Values& results) {
    b.end_block(Leave{b.add_exit({results, "return"})});
    Graph graph = b.finish();
    graph.outputs = results;
    return schedule(graph, options);
  }

  void SetUp() override {
    b.begin_site({"op"});
    b.exit_for_check = [this](const Reason& failure) { return b.add_exit({{}, failure.text()}); };
  }

  Builder b;
  ScheduleOptions options;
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
            "  buffer2[i0] = r2\n");
}

TEST_F(Scheduling, ARowThatIsReadTwiceLivesInScratch) {
  const ValueId roots = b.map(P::sqrt, {input({1000, 64})});
  const Schedule plan = finish({b.map(P::divide, {roots, b.reduce(Reduction::sum, roots, {1})})});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_EQ(plan.kernels[0].scratch_bytes, 64 * 8 + 64);
  EXPECT_EQ(plan_arena(plan).bytes, 0);
}

TEST_F(Scheduling, APassThatIsLeftOffTheListDoesNotRun) {
  options.nest_passes = {NestPass::coalesce};
  const ValueId roots = b.map(P::sqrt, {input({1000, 64})});
  const Schedule plan = finish({b.map(P::divide, {roots, b.reduce(Reduction::sum, roots, {1})})});
  EXPECT_GE(plan_arena(plan).bytes, 1000 * 64 * 8);
}

TEST_F(Scheduling, TheSizeOfAChunkIsAnOption) {
  options.chunk.items_per_chunk = 256;
  EXPECT_EQ(finish({b.map(P::negate, {input({100'000})})}).kernels.at(0).chunk_extent, 256);
}

TEST_F(Scheduling, WithoutFullFusionEachOpHasItsKernel) {
  options.fusion = ScheduleOptions::Fusion::within_ops;
  const ValueId x = input({100});
  const ValueId square = b.map(P::multiply, {x, x});
  b.begin_site({"another op"});
  EXPECT_EQ(finish({b.map(P::add, {square, x})}).kernels.size(), 2U);
}

TEST_F(Scheduling, AShiftedReadFinishesBeforeTheWriteStarts) {
  const ValueId x = input({100});
  b.store(rows(x, 1, 99), b.map(P::add, {rows(x, 1, 99), rows(x, 0, 99)}));
  EXPECT_EQ(finish({}).kernels.size(), 2U);
}

TEST_F(Scheduling, ALongStencilIsWrittenBackAChunkBehindAndNeedsNoTemporary) {
  const ValueId x = input({1000, 512});
  b.store(rows(x, 1, 998), b.map(P::add, {rows(x, 0, 998), rows(x, 2, 998)}));
  const Schedule plan = finish({});
  ASSERT_EQ(plan.tasks.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<task::LaunchPair>(plan.tasks[0]));
  EXPECT_EQ(plan_arena(plan).bytes, 0);
}

TEST_F(Scheduling, ACheckBetweenTwoOpsDoesNotKeepThemApart) {
  const Size length = Size::symbol(b.input(DType::int64, {}));
  const ValueId roots = b.map(P::sqrt, {input({length})});
  const Schedule plan = finish({b.map(P::add, {roots, input({Size::symbol(b.input(DType::int64, {}))})})});
  EXPECT_EQ(plan.kernels.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<jitscope::Test>(plan.blocks[0].steps.at(1)));
}

TEST_F(Scheduling, DisjointHalvesFuseAndOnlyWhatIsOverwrittenIsSaved) {
  const ValueId x = input({100});
  b.store(rows(x, 0, 50), b.map(P::sqrt, {b.map(P::add, {rows(x, 0, 50), rows(x, 50, 50)})}));
  const Schedule plan = finish({});
  ASSERT_EQ(plan.kernels.size(), 1U);
  ASSERT_EQ(plan.kernels[0].overwrites.size(), 1U);
  EXPECT_EQ(plan.kernels[0].overwrites[0].extents, Extents{50});
}

TEST_F(Scheduling, OneArithmeticOpInPlaceSavesNothing) {
  const ValueId x = input({100});
  b.begin_site({"add"});
  b.store(x, b.map(P::add, {x, input({100})}));
  const Schedule plan = finish({});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_TRUE(plan.kernels[0].sole_site.has_value());
  EXPECT_TRUE(plan.kernels[0].overwrites.empty());
}

TEST_F(Scheduling, ALongSumIsSplitButALongFloatProductIsNot) {
  const ValueId x = input({1'000'000});
  const ValueId y = input({999'999});
  const Schedule plan = finish({b.reduce(Reduction::sum, x, {0}), b.reduce(Reduction::product, y, {0})});
  ASSERT_EQ(plan.kernels.size(), 3U);
  EXPECT_LT(plan.kernels[0].chunk_extent, 100'000);
  EXPECT_FALSE(plan.kernels[2].may_be_cut());
}

size_t depth_of(const std::vector<Instruction>& body) {
  size_t deepest = 0;
  for (const Instruction& step : body) {
    if (step.kind == Instruction::Kind::loop) deepest = std::max(deepest, 1 + depth_of(step.body));
  }
  return deepest;
}

TEST_F(Scheduling, ASumOverThreeColumnsIsWrittenOutAndNeedsNoMemory) {
  const ValueId x = input({1000, 3});
  const Schedule plan = finish({b.map(P::sqrt, {b.reduce(Reduction::sum, b.map(P::multiply, {x, x}), {1})})});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_EQ(depth_of(plan.kernels[0].body), 1U);
  EXPECT_EQ(plan.kernels[0].scratch_bytes, 0);
}

TEST_F(Scheduling, CheapWorkOnShortRowsKeepsItsLoop) {
  const Schedule plan = finish({b.map(P::multiply, {input({1000, 3}), input({1000, 1})})});
  ASSERT_EQ(plan.kernels.size(), 1U);
  EXPECT_EQ(depth_of(plan.kernels[0].body), 2U);
}

TEST_F(Scheduling, AStridedRowIsPackedOnlyIfItIsReadManyTimes) {
  const ValueId spaced = b.input(DType::float64, {{500}, {24}, 0});
  const ValueId many = b.map(P::add, {input({100, 500}), spaced});
  const ValueId few = b.map(P::add, {input({3, 500}), spaced});
  const Schedule plan = finish({many, few});
  EXPECT_EQ(plan.kernels.size(), 3U);
  EXPECT_EQ(plan.buffers.back().bytes, Size(500 * 8));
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
