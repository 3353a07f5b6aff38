#include "views/pages/tuner_outcome.h"

#include <QObject>
#include <set>

#include "storage/analysis/comparison.h"
#include "views/analysis/figures.h"
#include "views/analysis/moments.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

/// One column's figures.
struct Stretch {
  Figures all;
  Figures own;
  bool isPredicted = false;
  /// Only for a whole run.
  std::optional<double> durationNs;
};

/// Ids differ from run to run.
FunctionId counterpartIn(const storage::History& history, const Scene& scene) {
  if (&history == scene.recorded.get() || history.is_predicted) return scene.function;
  const auto found = std::ranges::find(history.functions, scene.selected()->full_name(),
                                       &storage::FunctionHistory::full_name);
  return found == history.functions.end() ? 0 : found->id;
}

Stretch stretchOf(const storage::History& history, FunctionId function, storage::Interval when) {
  const std::vector<Figures> figures = figures_in(history, when);
  return {sum_of(figures), function == 0 ? Figures{} : sum_of(figures, function), history.is_predicted};
}

/// Those that the selected function ran on, unless that is only one.
std::set<Device> devicesToCompare(const std::array<std::optional<Stretch>, 3>& stretches) {
  std::set<Device> devices;
  for (const std::optional<Stretch>& stretch : stretches) {
    if (!stretch) continue;
    for (const auto& [device, figures] : stretch->own.devices) devices.insert(device);
  }
  if (devices.size() < 2) devices.clear();
  return devices;
}

std::vector<Row> outcomeRows(const Scene& scene, const std::array<std::optional<Stretch>, 3>& stretches) {
  std::vector<Row> rows;
  const auto add = [&](const QString& title, const auto& cellOf) {
    Row& row = rows.emplace_back(Row{std::ssize(rows), {{title}}, {scene.function}});
    for (const std::optional<Stretch>& stretch : stretches) {
      row.cells.emplace_back(stretch ? cellOf(*stretch) : Cell{}).isPredicted =
          stretch && stretch->isPredicted;
    }
  };
  const auto perCall = [](double amount, const Stretch& each) {
    return each.own.stats.calls == 0 ? std::nullopt
                                     : std::optional(amount / static_cast<double>(each.own.stats.calls));
  };
  const QString indent = "    ";
  if (stretches[0] && stretches[0]->durationNs) {
    add(QObject::tr("The whole run"), [](const Stretch& each) { return durationCell(each.durationNs); });
  }
  add(QObject::tr("Time in all functions"),
      [](const Stretch& each) { return durationCell(each.all.stats.self_seconds * 1e9); });
  add(QObject::tr("All compiling"),
      [](const Stretch& each) { return durationCell(each.all.stats.compile_seconds * 1e9); });
  const storage::FunctionHistory* recorded = scene.recorded->function(scene.function);
  for (const Device device : devicesToCompare(stretches)) {
    const auto there = [&](const Stretch& each) {
      return each.own.devices.contains(device) ? each.own.devices.at(device) : Figures::OnDevice{};
    };
    const QString name = textOf(device.name());
    add(QObject::tr("Calls on %1").arg(name),
        [&](const Stretch& each) { return countCell(there(each).calls); });
    for (const Side side : {Side::graph, Side::eager}) {
      const bool wasTimed = recorded != nullptr && recorded->was_timed(device, side);
      add(indent + QObject::tr("%1 median on %2").arg(textOf(name_of(side)), name), [&](const Stretch& each) {
        return durationCell(wasTimed || !each.isPredicted ? there(each).median_ns[side] : std::nullopt);
      });
    }
  }
  add(QObject::tr("Calls of %1").arg(textOf(scene.selected()->stats.name)),
      [](const Stretch& each) { return countCell(each.own.stats.calls); });
  add(indent + QObject::tr("mean wait"),
      [&](const Stretch& each) { return durationCell(perCall(each.own.stats.total_seconds * 1e9, each)); });
  add(indent + QObject::tr("as a graph"), [&](const Stretch& each) {
    const std::optional<double> share = perCall(static_cast<double>(each.own.stats.graph_calls), each);
    return Cell{percentText(share), share};
  });
  add(indent + QObject::tr("hit rate"),
      [](const Stretch& each) { return Cell{percentText(each.own.hit_rate()), each.own.hit_rate()}; });
  add(indent + QObject::tr("compiles"),
      [](const Stretch& each) { return countCell(each.own.stats.compiles); });
  add(indent + QObject::tr("evictions"),
      [](const Stretch& each) { return countCell(each.own.stats.evictions); });
  add(indent + QObject::tr("entries held"),
      [](const Stretch& each) { return countCell(each.own.stats.entries); });
  return rows;
}

Plot coursePlot(const Scene& scene, const std::vector<Moment>& moments) {
  Plot plot{.title = QObject::tr("Mean wait for a call of %1").arg(textOf(scene.selected()->stats.name)),
            .x = {.unit = Plot::Unit::moment,
                  .range = std::pair<double, double>(scene.view.begin_ns, scene.view.end_ns)},
            .y = {.unit = Plot::Unit::duration},
            .advice = QObject::tr("No call returned in this range.")};
  for (const Moment& moment : moments) {
    if (moment.change == nullptr || !scene.when.holds(moment.time_ns)) continue;
    plot.markers.push_back({static_cast<double>(moment.time_ns),
                            textOf(moment.change->assignment.name + "=" + moment.change->assignment.value),
                            Meaning::setting});
  }
  return plot;
}

}  // namespace

TunerOutcome liveOutcome(const Scene& scene, const std::stop_token& stop) {
  // Values that arrive together are one change.
  constexpr int64_t togetherNs = 50'000'000;
  const storage::History& history = *scene.recorded;
  const std::vector<Moment> moments = moments_of(history);
  storage::Interval before{scene.when.begin_ns, scene.when.begin_ns};
  for (const Moment& moment : moments) {
    if (moment.change == nullptr || !scene.when.holds(moment.time_ns)) continue;
    before = {moment.time_ns - togetherNs < before.end_ns ? before.begin_ns : before.end_ns, moment.time_ns};
  }
  const bool hasChange = before.end_ns != before.begin_ns;
  const storage::Interval after{before.end_ns, scene.when.end_ns};
  const auto titled = [&](const QString& title, storage::Interval when) {
    return QString("%1, %2").arg(
        title, durationText(std::max<int64_t>(0, std::min(when.end_ns, history.info.duration_ns) -
                                                     std::max<int64_t>(0, when.begin_ns))));
  };

  TunerOutcome outcome{.course = coursePlot(scene, moments)};
  outcome.course.series.push_back({QObject::tr("measured"), Meaning::neutral, Plot::Series::Style::line,
                                   course_of(history, {{scene.function}, scene.when}, stop)});
  std::array<std::optional<Stretch>, 3> stretches{
      stretchOf(history, scene.function, hasChange ? before : after)};
  outcome.titles[0] =
      hasChange ? titled(QObject::tr("Before"), before) : titled(QObject::tr("So far"), after);
  std::array<Distribution, 2> waits;
  std::array names{hasChange ? QObject::tr("before") : QObject::tr("so far"), QObject::tr("after")};
  const auto spreadOf = [&](size_t column, storage::Interval when) {
    const std::string& device = stretches[column]->own.stats.device;
    waits[column] =
        distribution_of(history, {{scene.function}, when, std::nullopt, Device::named(device)}, stop);
    if (scene.selected()->devices().size() > 1) {
      names[column] = QObject::tr("%1, on %2").arg(names[column], textOf(device));
    }
  };
  spreadOf(0, hasChange ? before : after);
  if (hasChange) {
    stretches[1] = stretchOf(history, scene.function, after);
    outcome.titles[1] = titled(QObject::tr("After"), after);
    spreadOf(1, after);
  }
  outcome.rows = outcomeRows(scene, stretches);
  outcome.spread = overlayOf(waits, names);
  outcome.spread.title = hasChange ? QObject::tr("What callers waited, around the last change")
                                   : QObject::tr("What callers waited");
  return outcome;
}

TunerOutcome replayedOutcome(const Scene& scene, const storage::HistoryPtr& predicted,
                             const storage::HistoryPtr& verified, const std::stop_token& stop) {
  const std::array histories{scene.recorded, predicted, verified};
  const std::array titles{QObject::tr("Recorded"), QObject::tr("Predicted"), QObject::tr("Rerun")};
  const std::array names{QObject::tr("recorded"), QObject::tr("what if"), QObject::tr("rerun")};
  // For their colours alone, which stay apart in either theme.
  constexpr std::array looks{Meaning::neutral, Meaning::eviction, Meaning::compile};
  TunerOutcome outcome{.course = coursePlot(scene, moments_of(*scene.recorded))};
  std::array<std::optional<Stretch>, 3> stretches;
  for (size_t column = 0; column < histories.size(); ++column) {
    if (!histories[column]) continue;
    const storage::History& history = *histories[column];
    const FunctionId function = counterpartIn(history, scene);
    // Whole runs, because a part of one holds other calls than that part of another.
    stretches[column].emplace(stretchOf(history, function, {})).durationNs = history.info.duration_ns;
    const bool isCutShort = column == 2 && !storage::doubt_about(history.info, true).empty();
    outcome.titles[column] = isCutShort ? QObject::tr("Rerun, cut short") : titles[column];
    if (function == 0) continue;
    outcome.course.series.push_back({names[column], looks[column], Plot::Series::Style::line,
                                     course_of(history, {{function}, scene.when}, stop),
                                     history.is_predicted});
    // The runs are of different lengths.
    if (scene.when == storage::Interval{}) {
      outcome.course.x.range->second =
          std::max(outcome.course.x.range->second, static_cast<double>(history.info.duration_ns));
    }
  }
  outcome.rows = outcomeRows(scene, stretches);
  return outcome;
}

}  // namespace jitscope::views
