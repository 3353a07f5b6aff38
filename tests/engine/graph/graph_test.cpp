#include <gmock/gmock.h>

#include "engine/core/errors.h"
#include "engine/graph/builder.h"
#include "engine/graph/passes.h"
#include "engine/graph/print.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

using P = Primitive;
using testing::HasSubstr;
using testing::Not;

class Building : public testing::Test {
 protected:
  void SetUp() override {
    b.begin_site({"op"});
    b.exit_for_check = [this](const Reason& failure) { return b.add_exit({kept, failure.text()}); };
  }
  ValueId vector_of(const Size& length) {
    return b.input(DType::float64, dense_layout({length}, 8, c_order(1)));
  }
  Size integer_within(Bounds bounds) {
    const ValueId value = b.input(DType::int64, {});
    b.set_bounds(value, bounds);
    return Size::symbol(value);
  }
  Graph finish(const Values& results = {}) {
    b.end_block(Leave{b.add_exit({results, "return"})});
    return b.finish();
  }

  Builder b;
  /// What a failed check needs.
  Values kept;
};

/// `for k in range(n): u[k:] *= 2`.
TEST_F(Building, ALoopWithMutationSymbolicSizesAndASideExit) {
  const Size n = integer_within({});
  const ValueId u = vector_of(n);
  kept = {b.map(P::negate, {b.integer(n)})};
  const BlockId head = b.new_block();
  const BlockId body = b.new_block();
  const BlockId after = b.new_block();
  const Size k = Size::symbol(b.scalar_parameter(head, DType::int64));
  b.end_block(Jump{head, {.scalars = {b.integer(0)}}});
  b.enter(head);
  b.mark_as_loop(head, b.add_exit({{}, "interrupt"}));
  b.end_block(Branch{b.compare(P::less, k, n), body, after});
  b.enter(body);
  b.check(b.compare(P::less_equal, 0, k), Reason(Why::quoted, "resume"));
  const ValueId tail = b.view(u, sliced(b.layout(u), 0, k, n - k));
  b.store(tail, b.map(P::multiply, {tail, b.number(DType::float64, 2)}));
  b.map(P::absolute, {tail});
  b.end_block(Jump{head, {.scalars = {b.integer(k + 1)}}});
  b.enter(after);

  const std::string text = to_string(optimise(finish()));
  EXPECT_THAT(text, HasSubstr("block 1, a loop"));
  EXPECT_THAT(text, HasSubstr("\n  store"));
  EXPECT_THAT(text, HasSubstr("float64(%0 + -1*%3,) = view[offset 8*%3"));
  EXPECT_THAT(text, HasSubstr("check[or resume]"));
  EXPECT_THAT(text, HasSubstr("negate")) << "the exit needs it";
  EXPECT_THAT(text, Not(HasSubstr("absolute")));
}

TEST_F(Building, DeadCodeThatCanWarnStays) {
  const ValueId x = vector_of(4);
  b.map(P::sqrt, {x});
  b.map(P::negate, {x});
  EXPECT_EQ(to_string(optimise(finish())), "take %0: float64(4,)\n%1: float64(4,) = sqrt %0\nreturn\n");
}

TEST_F(Building, BoundsSettleWhatTheyCan) {
  const Size i = integer_within({0, 9});
  const Size n = integer_within({2, 100});
  EXPECT_EQ(b.constant_of(b.compare(P::less, i + 1, 11)), Scalar::of(DType::boolean, 1));
  EXPECT_EQ(b.constant_of(b.compare(P::less, n - 1, n)), Scalar::of(DType::boolean, 1));
  EXPECT_FALSE(b.constant_of(b.compare(P::less, i + 1, 10)));
  EXPECT_EQ(b.larger(n - 2, 0), n - 2);
  EXPECT_FALSE(b.bounds(integer_within({}) + 1).fits_int64());
  EXPECT_THROW(b.check(b.compare(P::equal, i, -1), Reason(Why::quoted, "never")), Unsupported);
}

TEST_F(Building, AValueOfOneSideIsUnknownAfterTheBranch) {
  const BlockId side = b.new_block();
  const BlockId after = b.new_block();
  b.end_block(Branch{b.input(DType::boolean, {}), side, after});
  b.enter(side);
  const ValueId inner = b.map(P::negate, {vector_of(2)});
  b.end_block(Jump{after, {}});
  b.enter(after);
  EXPECT_THROW(verify(finish({inner})), InternalError);
}

TEST_F(Building, AJumpGivesTheTypesThatItsBlockTakes) {
  const BlockId next = b.new_block();
  b.scalar_parameter(next, DType::int64);
  b.end_block(Jump{next, {.scalars = {b.number(DType::float64, 1)}}});
  b.enter(next);
  EXPECT_THROW(verify(finish()), InternalError);
}

TEST_F(Building, ACheckCannotGoBackOverAStore) {
  b.store(vector_of(2), b.number(DType::float64, 1));
  b.check(b.input(DType::boolean, {}), Reason(Why::quoted, "redo the store"));
  EXPECT_THROW(verify(finish()), InternalError);
}

TEST_F(Building, AMapDoesNotMixDTypes) {
  b.map(P::add, {b.number(DType::int64, 1), b.number(DType::float64, 1)});
  EXPECT_THROW(verify(finish()), InternalError);
}

}  // namespace
}  // namespace jitscope
