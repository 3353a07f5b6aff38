#pragma once

#include <algorithm>

#include "engine/core/activity.h"
#include "engine/python/dispatch/unit.h"
#include "engine/python/execution/compiled_graph.h"

namespace jitscope::python {

/// One graph of a unit: from its start, or from a place in its middle, up to where Python is needed.
class GraphPart : public CompiledGraph {
 public:
  /// It takes the guards and the graph out of `capture`. A Fallback stays there.
  explicit GraphPart(Capture& capture, Fusion fusion = Fusion::all);

  /// Which of its entry's graphs it is, as in GraphOutlined.
  int number = 0;
  int64_t nodes;

  /// As `run`. While recording, it now and then times the graph's tasks.
  CapturedGraph::Outcome run_in(Unit& unit, Slots& slots, const Call& call) {
    constexpr int64_t first_runs = 8;
    constexpr int64_t then_one_in = 61;
    // A sample for a verdict must not pay for the timing of its tasks.
    const bool is_counted = unit.recording() != 0 && !call.has(Call::to_be_timed) && is_fused();
    if (is_counted) ++runs_;
    const bool times_tasks = is_counted && (runs_ <= first_runs || runs_ % then_one_in == 0);
    if (!map_ && unit.recording() != 0) add_map();
    const ActivityScope running(ThreadActivity::of_this_thread(), {Activity::graph, map_ ? *map_ : 0});
    CapturedGraph::Outcome outcome =
        times_tasks ? run_and_time_tasks(unit, slots, call) : run(slots, unit.threads());
    if (is_counted && executable()->tuning_news() != tuning_news_) post_tuning(unit, call.entry);
    if (!call.device.is_cpu()) note_host_work(unit, outcome);
    return outcome;
  }

  [[nodiscard]] bool has_work() const { return std::ranges::any_of(captured.exits, &ExitPlan::has_worked); }
  void post_outline(const Unit& unit, EntryId entry) const;
  /// For a new recording.
  void forget_runs() { runs_ = timed_.runs = tuning_news_ = 0; }

 private:
  CapturedGraph::Outcome run_and_time_tasks(Unit& unit, Slots& slots, const Call& call);
  void note_host_work(Unit& unit, const CapturedGraph::Outcome& outcome) const;
  void add_map();
  void post_tuning(const Unit& unit, EntryId entry);

  /// The id of its GraphMap, which is removed with the last copy of this.
  std::shared_ptr<const uint32_t> map_;
  int64_t runs_ = 0;
  TasksTimed timed_;
  /// By task, once a run has been timed.
  std::vector<TaskWork> work_;
  uint32_t tuning_news_ = 0;
};

}  // namespace jitscope::python
