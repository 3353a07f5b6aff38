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
  TaskTimes times{std::vector<int64_t>(executable()->schedule().tasks.size())};
  CapturedGraph::Outcome outcome = run(slots, unit.threads(), &times);
  if (outcome.declined || !times.is_whole()) return outcome;
  // The first run may be cold, so it stands only until there is another.
  if (timed_.runs == 0 || runs_ == 2) {
    timed_ = {call.entry, number, 0, std::vector<int64_t>(times.total_ns.size())};
  }
  std::ranges::transform(timed_.total_ns, times.total_ns, timed_.total_ns.begin(), std::plus());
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
