#include <gmock/gmock.h>

#include "storage/format/call_chunk.h"
#include "views/analysis/cache_usage.h"
#include "views/analysis/entry_tracks.h"
#include "views/analysis/figures.h"
#include "views/analysis/moments.h"
#include "views/analysis/timings.h"

namespace jitscope::views {
namespace {

using storage::Build;

using testing::ElementsAre;

/// One function, whose call number n begins at n × 10 µs. Eagerly it takes 1,000 ns, and as a graph 400.
///
/// | Call | Entry |
/// | 1    | makes 1 in 2,000 ns, and runs eagerly |
/// | 2-6  | match 1, as a graph |
/// | 7    | fails 1, makes 2 in its place, and runs as a graph; that kind never runs eagerly |
/// | 8    | fails 2, and makes 3, which is 1 again |
class SmallHistory : public testing::Test {
 protected:
  static constexpr int64_t step = 10'000;

  void SetUp() override {
    history.info.duration_ns = 9 * step;
    history.functions = {{{.id = 1, .stats = {.name = "step"}}, {0, 1, 2}}};
    history.function_positions[1] = 0;
    history.schemas = std::make_shared<std::unordered_map<SchemaId, CallSchema>>();
    add_entry(1, 11, 1, 7).rebuilt_as = 3;
    add_entry(2, 22, 7, 0).mask_bit = 1;
    add_entry(3, 11, 8, 0).rebuilds = 1;
    history.eager_medians_ns[{1, 11, 0}] = 1000;
    history.settings = {{5 * step, {{"limit_count", "2"}, Origin::live}}};

    std::vector<Call> calls{{.start_ns = step,
                             .duration_ns = 3000,
                             .overhead_ns = 2000,
                             .function = 1,
                             .entry = 1,
                             .flags = Call::miss}};
    for (int64_t number = 2; number <= 8; ++number) {
      const bool is_miss = number >= 7;
      calls.push_back({.start_ns = number * step,
                       .duration_ns = 400,
                       .function = 1,
                       .entry = static_cast<EntryId>(is_miss ? number - 5 : 1),
                       .flags = static_cast<uint16_t>(Call::ran_graph | (is_miss ? Call::miss : Call::hit)),
                       .failure_mask = is_miss ? 1U << (number - 7) : 0});
    }
    storage::CallIndexBuilder builder;
    builder.add(0, storage::encode_calls(calls, {}));
    history.calls = builder.index();
  }

  storage::EntryLife& add_entry(EntryId id, uint64_t reach, int64_t made_by, int64_t evicted_by) {
    const int64_t added_ns = made_by * step + 100;
    storage::EntryLife entry{
        .id = id,
        .function = 1,
        .reach = reach,
        .added_ns = added_ns,
        .compiled_ns = added_ns,
        .builds = {{.kind = Build::Kind::compile, .time_ns = added_ns, .nodes = 10, .bytes = 500}}};
    if (evicted_by != 0) {
      entry.gone_ns = evicted_by * step + 200;
      entry.eviction = Evicted{id};
    }
    return history.entries.emplace_back(std::move(entry));
  }

  storage::History history;
};

TEST_F(SmallHistory, OnlyCallsWithAnEagerTimeCountAsSaving) {
  const Figures figures = figures_in(history, {0, 9 * step}).at(0);
  EXPECT_EQ(figures.saved_ns, 6 * 600 - 2000);
  EXPECT_EQ(figures.unknown_calls, 1);
  EXPECT_EQ(figures.hit_rate(), 5.0 / 8);
  EXPECT_EQ(figures.stats.speedup, 2.5);
  const Figures uncompared = figures_in(history, {7 * step, 8 * step}).at(0);
  EXPECT_EQ(uncompared.unknown_calls, 1);
  EXPECT_EQ(uncompared.stats.graph_calls, 1);
}

TEST_F(SmallHistory, TwoDevicesNeverShareAMedian) {
  constexpr Device cuda{Device::Kind::cuda};
  const std::vector<Call> calls{{.start_ns = step, .duration_ns = 100, .function = 1},
                                {.start_ns = 2 * step, .duration_ns = 100, .function = 1},
                                {.start_ns = 3 * step, .duration_ns = 700, .function = 1, .device = cuda}};
  storage::CallIndexBuilder builder;
  builder.add(0, storage::encode_calls(calls, {}));
  history.calls = builder.index();
  history.functions[0].uses = {{1}, {1, cuda}};

  const Figures figures = figures_in(history, {0, 9 * step}).at(0);
  EXPECT_EQ(std::tuple(figures.stats.device, figures.stats.eager_seconds), std::tuple("cuda", 700 / 1e9));
  EXPECT_EQ(figures.devices.at({}).median_ns.eager, 100);
  const CallFilter filter{.functions = {1}, .device = cuda};
  EXPECT_EQ(analyse_timings(history, filter, {}, {}).runs.eager.calls(), 1);
  EXPECT_EQ(timings_on_other_devices(history, filter, {}).at(0).timings.runs.eager.calls(), 2);
}

TEST_F(SmallHistory, FiguresStopAtTheEndOfTheInterval) {
  const FunctionStats stats = figures_in(history, {2 * step, 8 * step}).at(0).stats;
  EXPECT_EQ(std::tuple(stats.calls, stats.compiles, stats.evictions, stats.entries, stats.bytes),
            std::tuple(6, 1, 1, 1, 500));
}

TEST_F(SmallHistory, TheGainBreaksEvenOnceItHasRepaidTheCompile) {
  const Timings timings = analyse_timings(history, {{1}}, {500, 2000}, {});
  EXPECT_EQ(timings.break_even.value_or(Timings::BreakEven{}).call, 5);
  EXPECT_EQ(timings.gain.back().y, 1600);
  EXPECT_EQ(timings.listable, 1);
  EXPECT_EQ(timings.runs.graph.median_ns(), 400);
  EXPECT_FALSE(analyse_timings(history, {{1}, {0, 5 * step}}, {}, {}).break_even);
}

TEST_F(SmallHistory, AFailureGoesToTheEntryThatThenHadTheBit) {
  Matches matches = find_matches(history, 1, {}, 1, {});
  ASSERT_EQ(matches.tracks.size(), 2);
  EXPECT_THAT(matches.tracks[0], ElementsAre(history.entry(1), history.entry(3)));
  EXPECT_EQ(std::pair(matches.counts[1].matched, matches.counts[1].failed),
            (std::pair<int64_t, int64_t>(5, 1)));
  EXPECT_EQ(matches.counts[2].failed, 1);
  EXPECT_EQ(matches.counts[3].failed, 0);
}

TEST_F(SmallHistory, UsageFollowsEntriesAndLimits) {
  const auto [entries, nodes, bytes] = usage_of(history, 1);
  EXPECT_EQ(Usage::value_at(entries.held, step), 0);
  EXPECT_EQ(Usage::value_at(entries.held, 8 * step), 1);
  EXPECT_EQ(Usage::value_at(nodes.held, 9 * step), 20);
  EXPECT_EQ(Usage::value_at(bytes.held, 9 * step), 1000);
  EXPECT_EQ(Usage::value_at(entries.limit, 4 * step), 8);
  EXPECT_EQ(Usage::value_at(entries.limit, 5 * step), 2);
}

TEST_F(SmallHistory, SteppingPassesOverSettings) {
  const std::vector<Moment> moments = moments_of(history);
  EXPECT_EQ(moments.size(), 5);
  EXPECT_EQ(next_stop(moments, step + 100, true)->time_ns, 7 * step + 100);
  EXPECT_EQ(next_stop(moments, 7 * step + 100, true)->kind, Moment::Kind::eviction);
  EXPECT_EQ(next_stop(moments, 7 * step + 100, false)->entry->id, 1);
  EXPECT_EQ(next_stop(moments, 9 * step, true), nullptr);
}

TEST(Distribution, PartOfABarSelectsJustWhatTheBarCounts) {
  Distribution distribution;
  for (int64_t duration_ns = 0; duration_ns < 65'536; ++duration_ns) distribution.add(duration_ns);
  for (const int merged : {1, 2, 8}) {
    const auto [edges_ns, counts] = distribution.bars(merged);
    int64_t last_ns = -1;
    for (size_t bar = 0; bar < counts.size(); ++bar) {
      const double inside_ns = 0.1 * edges_ns[bar] + 0.9 * edges_ns[bar + 1];
      const storage::Interval counted{last_ns, last_ns + std::llround(counts[bar])};
      EXPECT_EQ(Distribution::whole_bars(inside_ns, inside_ns, merged), counted) << merged << " " << bar;
      last_ns = counted.end_ns;
    }
    EXPECT_EQ(last_ns, 65'535);
  }
  EXPECT_TRUE(Distribution::whole_bars(1e-5, 1e30, 4).holds(int64_t{1} << 59));
}

}  // namespace
}  // namespace jitscope::views
