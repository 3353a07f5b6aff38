#include "views/pages/timeline_lanes.h"

#include <QObject>
#include <algorithm>

#include "engine/core/cancellation.h"
#include "views/analysis/moments.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

using storage::CallSpan;

constexpr int deepestLane = 32;
/// With more threads than this, those with no call in sight get no lanes.
constexpr size_t mostIdleThreads = 16;
constexpr double narrowestCallInPixels = 3;
constexpr size_t mostFunctionLanes = 20;
/// Summaries mix functions, so those lanes unpack each call.
constexpr int64_t mostCallsByFunction = 300'000;

/// The calls at one depth of one thread. Those too short for a bar of their own are added up by pixel.
class CallLane {
 public:
  CallLane(const Scene& scene, const PixelGrid& grid) : scene_(scene), grid_(grid) {}

  void add(const CallSpan& span) {
    if (!scene_.view.touches(span.start_ns, span.end_ns)) return;
    const double from = grid_.positionOf(span.start_ns);
    const double to = grid_.positionOf(span.end_ns);
    if (span.calls == 1 && to - from >= narrowestCallInPixels) {
      whole_.push_back(span);
      return;
    }
    pixels_.resize(grid_.columns);
    const int first = grid_.columnOf(span.start_ns);
    const int last = grid_.columnOf(span.end_ns);
    for (int column = first; column <= last; ++column) {
      const auto share = static_cast<float>(
          first == last ? 1 : (std::min(to, column + 1.0) - std::max<double>(from, column)) / (to - from));
      CallSpan& sum = pixels_[column];
      sum.function = sum.calls == 0 || sum.function == span.function ? span.function : 0;
      sum.start_ns = sum.calls == 0 ? span.start_ns : std::min(sum.start_ns, span.start_ns);
      sum.end_ns = std::max(sum.end_ns, span.end_ns);
      sum.calls += span.calls;
      sum.run_ns.graph += span.run_ns.graph * share;
      sum.run_ns.eager += span.run_ns.eager * share;
      sum.overhead_ns += span.overhead_ns * share;
    }
  }

  [[nodiscard]] bool isEmpty() const { return whole_.empty() && pixels_.empty(); }

  Lane finish() && {
    Lane lane{.height = 1.5, .stretch = 0.5};
    for (uint32_t item = 0; item < whole_.size(); ++item) addWhole(whole_[item], item, lane);
    for (int column = 0; column < std::ssize(pixels_); ++column) {
      if (pixels_[column].calls > 0) addPixel(column, whole_.size() + column, lane);
    }
    lane.describe = [whole = std::move(whole_), pixels = std::move(pixels_),
                     history = scene_.history](uint32_t item) {
      return item < whole.size() ? describeCall(whole[item], *history)
                                 : describePixel(pixels[item - whole.size()], *history);
    };
    return lane;
  }

 private:
  void addWhole(const CallSpan& call, uint32_t item, Lane& lane) const {
    const int64_t ranNs = call.start_ns + static_cast<int64_t>(call.overhead_ns);
    // A pixel short, so that neighbours stay apart.
    const int64_t endNs = call.end_ns - static_cast<int64_t>(grid_.pixelNs());
    const QString name = textOf(scene_.history->name_of(call.function));
    if (call.overhead_ns > 0) {
      lane.bars.push_back({.beginNs = call.start_ns,
                           .endNs = ranNs,
                           .meaning = Meaning::compile,
                           .item = item,
                           .text = name});
    }
    lane.bars.push_back({.beginNs = ranNs,
                         .endNs = endNs,
                         .meaning = call.run_ns.graph > 0 ? Meaning::graph : Meaning::eager,
                         .item = item,
                         .text = name});
    if (call.function == scene_.function) {
      lane.bars.push_back({call.start_ns, endNs, Meaning::setting, item, Lane::Bar::Style::underline});
    }
  }

  void addPixel(int column, size_t item, Lane& lane) const {
    // However little time they took, calls and each side among them must be seen.
    constexpr float leastHeight = 0.3F;
    constexpr float leastPart = 0.1F;
    const CallSpan& sum = pixels_[column];
    const std::array parts{std::pair(Meaning::graph, sum.run_ns.graph),
                           std::pair(Meaning::eager, sum.run_ns.eager),
                           std::pair(Meaning::compile, sum.overhead_ns)};
    const float busyNs = std::max(1e-6F, sum.run_ns.graph + sum.run_ns.eager + sum.overhead_ns);
    const auto weightOf = [&](float timeNs) { return timeNs > 0 ? std::max(leastPart, timeNs / busyNs) : 0; };
    const float height = std::clamp(busyNs / static_cast<float>(grid_.pixelNs()), leastHeight, 1.0F);
    const float scale = height / std::max(leastPart, weightOf(sum.run_ns.graph) + weightOf(sum.run_ns.eager) +
                                                         weightOf(sum.overhead_ns));
    float low = 0;
    for (const auto& [meaning, timeNs] : parts) {
      if (timeNs <= 0) continue;
      const float high = low + weightOf(timeNs) * scale;
      lane.bars.push_back({grid_.timeOf(column), grid_.timeOf(column + 1), meaning,
                           static_cast<uint32_t>(item), Lane::Bar::Style::solid, low, high});
      low = high;
    }
  }

  static Lane::Detail describeCall(const CallSpan& call, const storage::History& history) {
    QString tip = QObject::tr("%1\n%2 %3, at %4")
                      .arg(textOf(history.name_of(call.function)), durationText(call.end_ns - call.start_ns),
                           call.run_ns.graph > 0 ? QObject::tr("as a graph") : QObject::tr("eagerly"),
                           momentText(call.start_ns, 1e3));
    if (call.overhead_ns > 0) {
      tip += QObject::tr("\nof which %1 before it ran: guards, capturing and compiling")
                 .arg(durationText(call.overhead_ns));
    }
    return {tip, {.function = call.function, .when = storage::Interval{call.start_ns, call.end_ns}}};
  }

  static Lane::Detail describePixel(const CallSpan& sum, const storage::History& history) {
    const QString whose =
        sum.function == 0 ? QObject::tr("several functions") : textOf(history.name_of(sum.function));
    return {QObject::tr("%1 of %2 within %3, at %4\nZoom in to see each.")
                .arg(counted(sum.calls, "call"), whose, durationText(sum.end_ns - sum.start_ns),
                     momentText(sum.start_ns, 1e3)),
            {.function = sum.function, .when = storage::Interval{sum.start_ns, sum.end_ns}}};
  }

  const Scene& scene_;
  const PixelGrid& grid_;
  std::vector<CallSpan> whole_;
  std::vector<CallSpan> pixels_;
};

Lane compileLane(const Scene& scene, const PixelGrid& grid) {
  Lane lane{.label = QObject::tr("Compiles")};
  std::vector<std::pair<const storage::EntryLife*, const storage::Build*>> builds;
  std::vector<bool> isTaken(grid.columns);
  for (const storage::EntryLife& entry : scene.history->entries) {
    for (const storage::Build& build : entry.builds) {
      const int64_t endNs = build.start_ns + build.duration_ns;
      if (build.duration_ns == 0 || !scene.view.touches(build.start_ns, endNs)) continue;
      const int column = grid.columnOf(build.start_ns);
      if (column == grid.columnOf(endNs) && isTaken[column]) continue;
      isTaken[column] = true;
      lane.bars.push_back({.beginNs = build.start_ns,
                           .endNs = endNs - static_cast<int64_t>(grid.pixelNs()),
                           .meaning = Meaning::compile,
                           .item = static_cast<uint32_t>(builds.size()),
                           .text = textOf(scene.history->name_of(entry.function))});
      builds.emplace_back(&entry, &build);
    }
  }
  lane.describe = [builds = std::move(builds), history = scene.history](uint32_t item) {
    const auto [entry, build] = builds[item];
    Target target = targetOf(*entry);
    target.when = {build->start_ns, build->start_ns + build->duration_ns};
    const QString what =
        build->kind == storage::Build::Kind::capture ? QObject::tr("Capturing") : QObject::tr("Compiling");
    return Lane::Detail{QObject::tr("%1 entry %2 of %3 took %4\n%5")
                            .arg(what, QString::number(storage::entry_number(entry->id)),
                                 textOf(history->name_of(entry->function)), durationText(build->duration_ns),
                                 textOf(entry->signature)),
                        target};
  };
  return lane;
}

Lane momentLane(const Scene& scene, const PixelGrid& grid, const std::vector<Moment>& moments,
                Moment::Kind kind, Meaning meaning) {
  Lane lane;
  // The first in each pixel, and how many that pixel has.
  std::vector<std::pair<Moment, int64_t>> shown;
  for (const Moment& moment : moments) {
    if (moment.kind != kind || !scene.view.touches(moment.time_ns, moment.time_ns + 1)) continue;
    if (shown.empty() || grid.columnOf(shown.back().first.time_ns) != grid.columnOf(moment.time_ns)) {
      lane.marks.push_back({moment.time_ns, meaning, static_cast<uint32_t>(shown.size())});
      shown.emplace_back(moment, 0);
    }
    ++shown.back().second;
  }
  lane.describe = [shown = std::move(shown), history = scene.history](uint32_t item) {
    const auto& [moment, count] = shown[item];
    Target target = moment.entry == nullptr ? Target{} : targetOf(*moment.entry);
    target.when = {moment.time_ns, moment.time_ns};
    const QString others =
        count == 1 ? QString() : QObject::tr(", and %1 more here").arg(countText(count - 1));
    return Lane::Detail{textOf(describe(moment, *history)) +
                            QObject::tr("\nAt %1").arg(momentText(moment.time_ns, 1e3)) + others,
                        target};
  };
  return lane;
}

/// The costliest functions and the selected one, whatever thread they ran on.
void addFunctionLanes(const Scene& scene, const PixelGrid& grid, const std::stop_token& stop,
                      std::vector<Lane>& lanes) {
  const storage::History& history = *scene.history;
  std::map<size_t, CallLane> byRank{{history.function_positions.at(scene.function), CallLane(scene, grid)}};
  for (size_t rank = 0; rank < std::min(history.functions.size(), mostFunctionLanes); ++rank) {
    byRank.try_emplace(rank, scene, grid);
  }
  std::unordered_map<FunctionId, CallLane*> byId;
  for (auto& [rank, lane] : byRank) byId[history.functions[rank].id] = &lane;
  history.calls.for_each_chunk(
      0, scene.view, [&](int64_t /*thread*/, std::span<const Call> calls, const int64_t* /*values*/) {
        check_for_stop(stop);
        for (const Call& call : calls) {
          const auto found = byId.find(call.function);
          if (found == byId.end()) continue;
          CallSpan span{.start_ns = call.start_ns,
                        .end_ns = call.end_ns(),
                        .overhead_ns = static_cast<float>(call.overhead_ns),
                        .calls = 1,
                        .function = call.function};
          span.run_ns[call.side()] = static_cast<float>(call.run_ns());
          found->second->add(span);
        }
      });
  const size_t first = lanes.size();
  for (auto& [rank, calls] : byRank) {
    const storage::FunctionHistory& function = history.functions[rank];
    if (function.stats.calls == 0) continue;
    Lane& lane = lanes.emplace_back(std::move(calls).finish());
    lane.label = textOf(function.stats.name);
    for (Lane::Bar& bar : lane.bars) bar.text.clear();
    lane.own = {textOf(function.full_name()), {function.id}};
    lane.isSelected = function.id == scene.function;
    lane.startsGroup = lanes.size() == first + 1;
  }
}

}  // namespace

std::vector<Lane> timelineLanes(const Scene& scene, int columns, const std::stop_token& stop) {
  const PixelGrid grid{scene.view, columns};
  const storage::History& history = *scene.history;
  std::vector<Lane> lanes{compileLane(scene, grid)};
  const std::vector<Moment> moments = moments_of(history);
  for (const auto& [label, kind, meaning] :
       {std::tuple(QObject::tr("Misses"), Moment::Kind::miss, Meaning::miss),
        std::tuple(QObject::tr("Evictions"), Moment::Kind::eviction, Meaning::eviction),
        std::tuple(QObject::tr("Settings"), Moment::Kind::setting, Meaning::setting)}) {
    lanes.emplace_back(momentLane(scene, grid, moments, kind, meaning)).label = label;
  }
  int64_t callsInSight = 0;
  for (const auto& [thread, depths] : history.calls.depths()) {
    std::vector<CallLane> byDepth(std::min(depths, deepestLane), CallLane(scene, grid));
    history.calls.for_each_span(&thread, scene.view, static_cast<int64_t>(2 * grid.pixelNs()),
                                [&](std::span<const CallSpan> spans) {
                                  check_for_stop(stop);
                                  for (const CallSpan& span : spans) {
                                    if (scene.view.touches(span.start_ns, span.end_ns)) {
                                      callsInSight += span.calls;
                                    }
                                    if (span.depth < byDepth.size()) byDepth[span.depth].add(span);
                                  }
                                });
    if (history.calls.depths().size() > mostIdleThreads && std::ranges::all_of(byDepth, &CallLane::isEmpty)) {
      continue;
    }
    const size_t first = lanes.size();
    for (CallLane& lane : byDepth) lanes.push_back(std::move(lane).finish());
    const storage::ProcessInfo* process = history.info.find_process(history.process_of(thread));
    const storage::ThreadKey key{history.process_of(thread), static_cast<uint32_t>(thread)};
    const bool isMain = process != nullptr && process->pid == key.second;
    lanes[first].label =
        isMain && history.samples.empty() ? "MainThread" : textOf(history.samples.name_of(key));
    lanes[first].note = textOf(history.name_of_process(history.process_of(thread)));
    lanes[first].own.tip = QObject::tr("%1 of %2\nA call lies beneath the one that made it.")
                               .arg(lanes[first].label, lanes[first].note);
    lanes[first].startsGroup = true;
    if (depths > deepestLane) {
      lanes.push_back(
          {.label = QObject::tr("%1 deeper, not drawn").arg(counted(depths - deepestLane, "level"))});
    }
  }
  if (callsInSight <= mostCallsByFunction) {
    addFunctionLanes(scene, grid, stop, lanes);
  } else {
    lanes.push_back({.label = QObject::tr("Zoom in to see each function"), .startsGroup = true});
  }
  return lanes;
}

}  // namespace jitscope::views
