#include "engine/python/dispatch/graph_part.h"

#include <algorithm>
#include <bit>

#include "engine/python/sampling/frame_directory.h"
#include "engine/python/sampling/graph_map.h"
#include "engine/runtime/device/meter.h"

namespace jitscope::python {
namespace {

CapturedGraph take_graph(Capture& capture) {
  auto* graph = std::get_if<CapturedGraph>(&capture.outcome);
  return graph == nullptr ? CapturedGraph() : std::move(*graph);
}

}  // namespace

GraphPart::GraphPart(Capture& capture, Fusion fusion)
    : CompiledGraph(std::move(capture.guards), take_graph(capture), fusion),
      nodes(captured.graph ? static_cast<int64_t>(count_nodes(*captured.graph)) : 0) {}

void GraphPart::post_outline(const Unit& unit, EntryId entry) const {
  if (unit.recording() == 0 || !captured.graph) return;
  unit.reporter.post(GraphOutlined{entry, number, captured.outline(*guards, executable())});
}

void GraphPart::post_tuning(const Unit& unit, EntryId entry) {
  tuning_news_ = executable()->tuning_news();
  const auto& tuners = executable()->tuners();
  // The control code is numbered after the tasks.
  unit.reporter.post(
      TaskTuned{.entry = entry,
                .part = number,
                .task = static_cast<uint32_t>(tuners.size()),
                .machine_code = std::string(executable()->cpu_program()->machine_code_of_control())});
  for (uint32_t task = 0; task < tuners.size(); ++task) {
    std::optional<KernelTuner::Report> report = tuners[task] ? tuners[task]->report() : std::nullopt;
    if (!report) continue;
    // The times so far are of another schedule.
    if (report->tried.size() > 1 && std::ranges::any_of(report->tried, &TriedSchedule::is_kept)) runs_ = 0;
    unit.reporter.post(TaskTuned{entry, number, task, std::move(report->digest), std::move(report->tried),
                                 std::move(report->machine_code)});
  }
}

void GraphPart::add_map() {
  const ActivityScope recording(Activity::recording);
  const uint32_t id =
      FrameDirectory::shared().add_graph(std::make_shared<GraphMap>(captured, *executable(), is_fused()));
  map_ = {new uint32_t(id), [](const uint32_t* own) {
            FrameDirectory::shared().remove_graph(*own);
            delete own;
          }};
}

CapturedGraph::Outcome GraphPart::run_and_time_tasks(Unit& unit, Slots& slots, const Call& call) {
  const Schedule& schedule = executable()->schedule();
  if (work_.empty() && executable()->device_plan() == nullptr) {
    for (const Task& task : schedule.tasks) work_.push_back(work_of(schedule, task));
  }
  TaskTimes times{.total_ns = std::vector<int64_t>(schedule.tasks.size()),
                  .work = work_,
                  .totals = std::vector<TaskTotals>(work_.size())};
  CapturedGraph::Outcome outcome = run(slots, unit.threads(), &times);
  if (outcome.declined || !times.is_whole()) return outcome;
  // The first run may be cold, so it stands only until there is another.
  if (timed_.runs == 0 || runs_ == 2) {
    timed_ = {call.entry, number, 0, std::vector<int64_t>(times.total_ns.size()),
              std::vector<TaskTotals>(work_.size())};
  }
  std::ranges::transform(timed_.total_ns, times.total_ns, timed_.total_ns.begin(), std::plus());
  std::ranges::transform(
      timed_.totals, times.totals, timed_.totals.begin(), [](const auto& before, const auto& now) {
        return TaskTotals{before.launches + now.launches, before.bytes + now.bytes,
                          before.operations + now.operations, std::max(before.item_bytes, now.item_bytes)};
      });
  if (std::has_single_bit(static_cast<uint64_t>(++timed_.runs))) unit.reporter.report(timed_);
  return outcome;
}

void GraphPart::note_host_work(Unit& unit, const CapturedGraph::Outcome& outcome) const {
  for (const Fallback& why : outcome.host_steps) unit.status.note_host_work(why, captured.device);
  const Reason& refusal = executable()->device_refusal();
  if (outcome.declined || refusal.empty()) return;
  ++DeviceMeter::of_this_thread().counts.host_fallbacks;
  unit.status.note_host_work({.reason = refusal}, captured.device);
}

}  // namespace jitscope::python
