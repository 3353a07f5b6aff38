#include "views/pages/sample_lanes.h"

#include <memory>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"

namespace jitscope::views {

Lane sampleLane(const Scene& scene, storage::ThreadKey thread, const PixelGrid& grid) {
  const storage::History& history = *scene.recorded;
  const auto pixels = std::make_shared<std::vector<storage::KindTimes>>(grid.columns);
  const auto spread = [&](TimeKind kind, int64_t beginNs, int64_t endNs, double share) {
    for (int column = grid.columnOf(beginNs); column <= grid.columnOf(endNs); ++column) {
      const int64_t insideNs =
          std::min(endNs, grid.timeOf(column + 1)) - std::max(beginNs, grid.timeOf(column));
      (*pixels)[column][kind] +=
          static_cast<int64_t>(share * static_cast<double>(std::max<int64_t>(0, insideNs)));
    }
  };
  history.samples.for_each_in(
      grid.view, [&](const storage::Samples::Block& block, const StackSample& sample, int64_t) {
        if (storage::ThreadKey(block.process, sample.thread) != thread) return;
        if (!block.is_folded) return spread(sample.kind, sample.start_ns, sample.end_ns(), 1);
        spread(sample.kind, block.start_ns, block.end_ns,
               static_cast<double>(sample.duration_ns) / static_cast<double>(block.end_ns - block.start_ns));
      });

  Lane lane{.label = textOf(history.samples.name_of(thread)), .height = 1.8};
  lane.own.tip = threadText(history, thread);
  for (int column = 0; column < grid.columns; ++column) {
    float low = 0;
    for (const TimeKind kind : storage::all_time_kinds) {
      const auto height = static_cast<float>(static_cast<double>((*pixels)[column][kind]) / grid.pixelNs());
      if (height <= 0) continue;
      lane.bars.push_back({grid.timeOf(column), grid.timeOf(column + 1), meaningOf(kind),
                           static_cast<uint32_t>(column),
                           kind == TimeKind::waiting ? Lane::Bar::Style::faint : Lane::Bar::Style::solid, low,
                           std::min(1.0F, low + height)});
      low = lane.bars.back().high;
    }
  }
  lane.describe = [pixels](uint32_t column) { return Lane::Detail{kindsText((*pixels)[column])}; };
  return lane;
}

std::vector<LegendItem> kindLegend() {
  std::vector<LegendItem> legend;
  for (const TimeKind kind : storage::all_time_kinds) {
    if (kind == TimeKind::unsampled) continue;
    legend.push_back({textOf(storage::title_of(kind)), meaningOf(kind),
                      kind == TimeKind::waiting ? Lane::Bar::Style::faint : Lane::Bar::Style::solid});
  }
  return legend;
}

}  // namespace jitscope::views
