#include "storage/read/call_index.h"

#include <gmock/gmock.h>

#include <random>

#include "engine/core/errors.h"
#include "storage/format/call_chunk.h"

namespace jitscope::storage {
namespace {

/// Enough calls for several blocks, on two threads. The index must agree with a plain pass over them.
class IndexedCalls : public testing::Test {
 protected:
  void SetUp() override {
    CallIndexBuilder builder;
    std::array<int64_t, 2> clocks{};
    for (int64_t chunk = 0; chunk < 60; ++chunk) {
      std::vector<Call> some;
      for (int count = 0; count < 2000; ++count) {
        const auto function = static_cast<FunctionId>(1 + dice() % (chunk < 30 ? 3 : 5));
        some.push_back({.start_ns = clocks[chunk % 2] + static_cast<int64_t>(dice() % 50),
                        .duration_ns = 1 + static_cast<int64_t>(dice() % 900),
                        .function = function,
                        .entry = function,
                        .flags = static_cast<uint16_t>(dice() % 2 == 0 ? Call::ran_graph | Call::hit : 0)});
        clocks[chunk % 2] = some.back().end_ns();
      }
      builder.add(chunk % 2, encode_calls(some, {}));
      calls.insert(calls.end(), some.begin(), some.end());
      if (chunk == 20) early = builder.index();
    }
    index = builder.index();
  }

  Interval some_interval() {
    const int64_t first = calls[dice() % calls.size()].end_ns();
    const int64_t second = calls[dice() % calls.size()].end_ns();
    return {std::min(first, second), std::max(first, second)};
  }

  std::mt19937 dice{7};
  std::vector<Call> calls;
  CallIndex early;
  CallIndex index;
};

TEST_F(IndexedCalls, TotalsOverAnyIntervalAreExact) {
  for (int trial = 0; trial < 20; ++trial) {
    const Interval when = trial == 0 ? Interval{} : some_interval();
    std::map<FunctionId, std::array<int64_t, 3>> expected;
    for (const Call& call : calls) {
      if (!when.holds(call.end_ns())) continue;
      ++expected[call.function][call.side() == Side::graph ? 0 : 1];
      expected[call.function][2] += call.duration_ns;
    }
    std::map<FunctionId, std::array<int64_t, 3>> found;
    index.for_each_total(when, [&](const CallTotals& totals) {
      found[totals.function][0] += totals.calls.graph;
      found[totals.function][1] += totals.calls.eager;
      found[totals.function][2] += totals.self_ns;
    });
    EXPECT_EQ(found, expected);
  }
}

TEST_F(IndexedCalls, NoCallOfAFunctionIsSkipped) {
  const Interval when = some_interval();
  const auto is_wanted = [&](const Call& call) { return call.function == 5 && when.holds(call.end_ns()); };
  int64_t found = 0;
  index.for_each_chunk(5, when,
                       [&](int64_t /*thread*/, std::span<const Call> some, const int64_t* /*values*/) {
                         found += std::ranges::count_if(some, is_wanted);
                       });
  EXPECT_EQ(found, std::ranges::count_if(calls, is_wanted));
  EXPECT_GT(found, 0);
}

TEST_F(IndexedCalls, SpansHoldEveryCallAndAreNoCoarserThanAsked) {
  for (const int64_t resolution_ns : {0, 3000, 1'000'000}) {
    int64_t counted = 0;
    index.for_each_span(nullptr, {}, resolution_ns, [&](std::span<const CallSpan> spans) {
      for (const CallSpan& span : spans) {
        counted += span.calls;
        ASSERT_TRUE(span.calls == 1 || span.end_ns - span.start_ns <= resolution_ns);
      }
    });
    EXPECT_EQ(counted, std::ssize(calls));
  }
}

TEST_F(IndexedCalls, AnEarlierIndexStaysAsItWas) {
  int64_t counted = 0;
  early.for_each_total({},
                       [&](const CallTotals& totals) { counted += totals.calls.graph + totals.calls.eager; });
  EXPECT_EQ(counted, 21 * 2000);
  EXPECT_EQ(early.size(), counted);
}

TEST(CallIndexBuilder, RefusesTimesThatWouldOverflow) {
  const std::vector<Call> calls{{.duration_ns = INT64_MAX / 2, .function = 1}};
  EXPECT_THROW(CallIndexBuilder().add(0, encode_calls(calls, {})), UserError);
}

}  // namespace
}  // namespace jitscope::storage
