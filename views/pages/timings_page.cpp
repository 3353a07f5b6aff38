#include "views/pages/timings_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>
#include <QSplitter>
#include <iterator>
#include <set>
#include <span>

#include "views/analysis/chosen_settings.h"
#include "views/analysis/sweep.h"
#include "views/models/presentation.h"
#include "views/pages/entry_parts.h"
#include "views/widgets/chart.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

constexpr qsizetype mostSignatures = 300;

QString sideText(Side side) { return textOf(name_of(side)); }

Plot distributionPlot(const Timings& timings, int merged, double adjCoef, storage::Interval listedNs) {
  Plot plot{.title = TimingsPage::tr("Time of one call"),
            .x = {.unit = Plot::Unit::duration, .isLogarithmic = true},
            .y = {.title = TimingsPage::tr("calls"), .isLogarithmic = true},
            .advice = TimingsPage::tr("No call with a known time in this range.")};
  for (const Side side : {Side::graph, Side::eager}) {
    plot.series.push_back(barsOf(timings.runs[side], merged, sideText(side), meaningOf(side)));
  }
  if (const std::optional<double> medianNs = timings.runs.graph.median_ns()) {
    plot.markers.push_back({*medianNs, TimingsPage::tr("graph median × %1 (adj_coef)").arg(1 + adjCoef),
                            Meaning::graph, *medianNs * (1 + adjCoef)});
  }
  if (const std::optional<double> medianNs = timings.runs.eager.median_ns()) {
    plot.markers.push_back({*medianNs, TimingsPage::tr("eager median"), Meaning::eager});
  }
  if (listedNs != storage::Interval{}) {
    plot.markers.push_back(
        {std::max(1.0, static_cast<double>(listedNs.begin_ns)), {}, Meaning::neutral, listedNs.end_ns});
  }
  return plot;
}

Plot sizePlot(const Timings& timings, const QString& device) {
  Plot plot{.title = TimingsPage::tr("Median time against input size"),
            .x = {.title = TimingsPage::tr("array elements"), .isLogarithmic = true},
            .y = {.unit = Plot::Unit::duration, .isLogarithmic = true},
            .advice = TimingsPage::tr("No call with arrays of a known size.")};
  for (const Side side : {Side::graph, Side::eager}) {
    plot.series.push_back({TimingsPage::tr("%1 on %2").arg(sideText(side), device), meaningOf(side),
                           Plot::Series::Style::dotted_line, timings.by_size[side]});
  }
  for (const double work : timings.crossings) {
    plot.markers.push_back({work, TimingsPage::tr("they cross near %1").arg(countText(std::llround(work)))});
  }
  return plot;
}

Plot gainPlot(const Timings& timings, storage::Interval view) {
  Plot plot{.title = TimingsPage::tr("Time saved so far"),
            .x = {.unit = Plot::Unit::moment, .range = std::pair<double, double>(view.begin_ns, view.end_ns)},
            .y = {.unit = Plot::Unit::duration},
            .advice = TimingsPage::tr("This needs eager calls to compare with.")};
  if (timings.unknown_calls > 0 && timings.unknown_calls == timings.runs.graph.calls()) return plot;
  const QString name =
      timings.unknown_calls == 0
          ? TimingsPage::tr("against eager")
          : TimingsPage::tr("without %1 never timed eagerly").arg(counted(timings.unknown_calls, "call"));
  plot.series.push_back({name, Meaning::graph, Plot::Series::Style::line, timings.gain});
  if (timings.break_even) {
    plot.markers.push_back(
        {static_cast<double>(timings.break_even->time_ns),
         TimingsPage::tr("breaks even at call %1").arg(countText(timings.break_even->call))});
  } else if (!timings.gain.empty() && timings.gain.back().y < 0) {
    plot.title += TimingsPage::tr(": it has not broken even");
  }
  return plot;
}

/// Each gets a marker and a line for its faster side. Its calls stay out of the bars.
void addOtherDevices(std::span<const DeviceTimings> others, Plot& distribution, Plot& bySize) {
  for (size_t position = 0; position < others.size(); ++position) {
    const auto& [device, timings] = others[position];
    const BySide<std::optional<double>> medians{timings.runs.eager.median_ns(),
                                                timings.runs.graph.median_ns()};
    const Side side =
        medians.graph && (!medians.eager || medians.graph < medians.eager) ? Side::graph : Side::eager;
    if (!medians[side]) continue;
    const QString name = TimingsPage::tr("%1 on %2").arg(sideText(side), textOf(device.name()));
    const Meaning meaning = position % 2 == 0 ? Meaning::setting : Meaning::neutral;
    distribution.markers.push_back(
        {*medians[side], TimingsPage::tr("%1: median %2").arg(name, durationText(medians[side])), meaning});
    bySize.series.push_back({name, meaning, Plot::Series::Style::dotted_line, timings.by_size[side]});
  }
  if (others.empty() || distribution.markers.empty()) return;
  // Another device may lie far beyond the bars.
  constexpr double margin = 1.3;
  std::vector<double> timesNs;
  for (const Plot::Series& series : distribution.series) {
    std::ranges::transform(series.points, std::back_inserter(timesNs), &Point::x);
  }
  std::ranges::transform(distribution.markers, std::back_inserter(timesNs), &Plot::Marker::x);
  const auto [least, most] = std::ranges::minmax(timesNs);
  distribution.x.range = {std::max(1.0, least / margin), std::max(2.0, most * margin)};
}

QString mediansText(const std::vector<DeviceTimings>& all, bool isPredicted) {
  QStringList parts;
  for (const auto& [device, timings] : all) {
    const QString medians =
        TimingsPage::tr("graph %1, eager %2")
            .arg(durationText(timings.runs.graph.median_ns()), durationText(timings.runs.eager.median_ns()));
    parts << (all.size() == 1 && device.is_cpu()
                  ? medians
                  : TimingsPage::tr("%1 on %2").arg(medians, textOf(device.name())));
  }
  return (isPredicted ? TimingsPage::tr("Predicted median: %1.") : TimingsPage::tr("Median: %1."))
      .arg(parts.join("; "));
}

/// A replay counts such calls at the other side's time, which is no time of theirs.
void dropUnmeasuredSides(const Scene& scene, Device device, Timings& timings) {
  const storage::FunctionHistory* recorded = scene.recorded->function(scene.function);
  for (const Side side : {Side::graph, Side::eager}) {
    if (recorded != nullptr && recorded->was_timed(device, side)) continue;
    timings.runs[side] = {};
    timings.by_size[side].clear();
    timings.gain.clear();
    timings.crossings.clear();
    std::erase_if(timings.listed, [&](const ListedCall& each) { return each.call.side() == side; });
  }
}

Row callRow(const ListedCall& listed, const storage::History& history) {
  const Call& call = listed.call;
  const storage::EntryLife* entry = history.entry(call.entry);
  QStringList notes;
  if (call.has(Call::miss)) notes << TimingsPage::tr("miss");
  if (call.overhead_ns > 0) {
    notes << (call.has(Call::miss) ? TimingsPage::tr("%1 compiling") : TimingsPage::tr("%1 before it ran"))
                 .arg(durationText(call.overhead_ns));
  }
  if (call.has(Call::raised)) notes << TimingsPage::tr("raised");
  if (call.has(Call::disturbed)) notes << TimingsPage::tr("during a compile");
  if (call.has(Call::sample)) notes << TimingsPage::tr("sample");
  if (call.has(Call::batch)) {
    notes << TimingsPage::tr("the mean of %1").arg(counted(call.iterations, "iteration"));
  }
  if (!listed.inputs.empty()) notes << textOf(listed.inputs);
  if (entry != nullptr) notes << textOf(entry->signature);
  Target target =
      entry != nullptr && call.has(Call::miss) ? targetOf(*entry) : Target{call.function, call.entry};
  target.when = {call.start_ns, call.end_ns()};
  return {call.start_ns,
          {momentCell(call.start_ns),
           durationCell(call.share_of_each(call.duration_ns)),
           textCell(name_of(call.side()), meaningOf(call.side())),
           {notes.join("; ")}},
          target};
}

}  // namespace

TimingsPage::TimingsPage(Tuning& tuning)
    : View(tuning.workspace(), tr("Timings")),
      tuning_(tuning),
      devices_(namedCombo(tr("On which device"), "timings_device", 8)),
      signatures_(namedCombo(tr("Which calls"), "signatures", 24)),
      verdict_(new ElidedLabel("timings_verdict")),
      measure_(namedButton({}, "measure")),
      distribution_(new Chart("distribution", Chart::Drag::select)),
      bySize_(new Chart("by_size", Chart::Drag::pan)),
      gain_(new Chart("gain", Chart::Drag::share)),
      listHeading_(new ElidedLabel("calls_heading")),
      calls_(new Table(workspace(), "calls", tr("Calls"),
                       {{tr("At"), tr("When it began")},
                        {tr("Took"), tr("All that its caller waited")},
                        {tr("Ran"), {}, false},
                        {tr("Notes"), {}, false}},
                       3)) {
  calls_->setEmptyText(tr("No call took that long. Click the distribution to list the slowest again."));
  connect(devices_, &QComboBox::activated, this, [this] {
    device_ = Device::named(devices_->currentText().toStdString());
    refreshSoon();
  });
  connect(signatures_, &QComboBox::activated, this, [this] {
    const QVariant reach = signatures_->currentData();
    reach_ = reach.isValid() ? std::optional(reach.toULongLong()) : std::nullopt;
    refreshSoon();
  });
  connect(distribution_, &Chart::spanned, this, [this](double from, double to) {
    listedNs_ = std::isfinite(from) ? Distribution::whole_bars(from, to, binsPerBar_) : storage::Interval{};
    refreshSoon();
  });
  connect(gain_, &Chart::spanned, &workspace(), &Workspace::setRange);
  connect(measure_, &QPushButton::clicked, this, &TimingsPage::measure);
  QWidget* list = beneath(rowOf({listHeading_}), calls_);
  QSplitter* top = splitOf(Qt::Horizontal, "timings_top", {{distribution_, 1}, {bySize_, 1}});
  QSplitter* bottom = splitOf(Qt::Horizontal, "timings_bottom", {{list, 1}, {gain_, 1}});
  setBody(beneath(rowOf({devices_, signatures_, verdict_, measure_}),
                  splitOf(Qt::Vertical, "timings_split", {{top, 6}, {bottom, 5}})));
  setFocusProxy(distribution_);
}

Device TimingsPage::listDevices(const Scene& scene) {
  const std::vector<Device> devices = scene.selected()->devices();
  if (device_ && std::ranges::count(devices, *device_) == 0) device_.reset();
  const Device shown = device_.value_or(scene.selected()->device());
  QList<std::pair<QString, QVariant>> items;
  for (const Device device : devices) items.append({textOf(device.name()), textOf(device.name())});
  fillCombo(*devices_, items, textOf(shown.name()));
  devices_->setVisible(devices.size() > 1);
  return shown;
}

void TimingsPage::listSignatures(const Scene& scene, Device device) {
  QList<std::pair<QString, QVariant>> items{{tr("All signatures"), {}}};
  std::set<uint64_t> seen;
  for (const size_t position : scene.selected()->entries) {
    const storage::EntryLife& entry = scene.history->entries[position];
    if (entry.device == device && items.size() <= mostSignatures && seen.insert(entry.reach).second) {
      items.append({textOf(entry.signature_on_any_device), qulonglong{entry.reach}});
    }
  }
  QStringList signatures;
  for (const auto& [signature, reach] : items.mid(1)) signatures << signature;
  signatures = withDifferencesFirst(signatures);
  for (qsizetype item = 1; item < items.size(); ++item) items[item].first = signatures[item - 1];
  if (reach_ && !seen.contains(*reach_)) reach_.reset();
  fillCombo(*signatures_, items, reach_ ? QVariant(qulonglong{*reach_}) : QVariant());
}

void TimingsPage::refresh(const Scene& scene) {
  if (const auto subject = std::pair(scene.path, scene.function);
      std::exchange(subject_, subject) != subject) {
    device_.reset();
    reach_.reset();
    listedNs_ = {};
    for (Chart* chart : {distribution_, bySize_}) chart->resetZoom();
  }
  const Device device = listDevices(scene);
  listSignatures(scene, device);
  compute(
      [device, reach = reach_, listedNs = listedNs_](const Scene& at, const std::stop_token& stop) {
        const CallFilter filter{{at.function}, at.when, reach, device};
        std::vector<DeviceTimings> all = timings_on_other_devices(*at.history, filter, stop);
        all.insert(all.begin(), {device, analyse_timings(*at.history, filter, listedNs, stop)});
        return all;
      },
      [this](const Scene& at, std::vector<DeviceTimings> all) {
        for (DeviceTimings& each : all) {
          if (at.history->is_predicted) dropUnmeasuredSides(at, each.device, each.timings);
        }
        present(at, all);
      });
}

void TimingsPage::present(const Scene& scene, const std::vector<DeviceTimings>& all) {
  const Timings& timings = all[0].timings;
  shownDevice_ = all[0].device;
  const bool isPredicted = scene.history->is_predicted;
  const Settings settings = scene.history->settings_at(scene.momentNs(), scene.selected(), shownDevice_);
  const auto show = [&](Chart& chart, Plot plot) {
    for (Plot::Series& series : plot.series) series.isPredicted = isPredicted;
    chart.present(std::move(plot));
  };
  binsPerBar_ = Distribution::bins_to_merge(timings.runs.graph, timings.runs.eager);
  Plot distribution = distributionPlot(timings, binsPerBar_, settings.adj_coef, listedNs_);
  Plot bySize = sizePlot(timings, textOf(shownDevice_.name()));
  if (all.size() > 1 || !shownDevice_.is_cpu()) {
    distribution.title += tr(" on %1").arg(textOf(shownDevice_.name()));
  }
  addOtherDevices(std::span(all).subspan(1), distribution, bySize);
  show(*distribution_, std::move(distribution));
  show(*bySize_, std::move(bySize));
  show(*gain_, gainPlot(timings, scene.view));

  std::vector<Row> rows;
  rows.reserve(timings.listed.size());
  for (const ListedCall& listed : timings.listed) rows.push_back(callRow(listed, *scene.history));
  const QString share =
      std::ssize(rows) == timings.listable
          ? counted(timings.listable, "call")
          : tr("The slowest %1 of %2").arg(rows.size()).arg(counted(timings.listable, "call"));
  listHeading_->present(
      listedNs_ == storage::Interval{}
          ? tr("%1. Drag over the plot to list others.").arg(share)
          : tr("%1 from %2 to %3")
                .arg(share, durationText(listedNs_.begin_ns + 1), durationText(listedNs_.end_ns)));
  calls_->rows().setRows(std::move(rows), isPredicted);

  storage::StatusRow status;
  for (const auto& [timeNs, each] : scene.selected()->statuses) {
    if (timeNs <= scene.momentNs()) status = each;
  }
  QFont font = verdict_->font();
  font.setItalic(isPredicted);
  verdict_->setFont(font);
  verdict_->present(mediansText(all, isPredicted) +
                    (status.verdict == Verdict::unknown
                         ? QString()
                         : tr(" Verdict: %1")
                               .arg(textOf(std::string(name_of(status.verdict)) +
                                           (status.reason.empty() ? "" : "; " + status.reason)))));
  const storage::FunctionHistory& recorded = scene.recorded->function(scene.function) == nullptr
                                                 ? *scene.selected()
                                                 : *scene.recorded->function(scene.function);
  unknownSide_ = recorded.was_timed(shownDevice_, Side::eager) ? Side::graph : Side::eager;
  measure_->setText(unknownSide_ == Side::graph ? tr("Measure it as a graph") : tr("Measure it eagerly"));
  measure_->setToolTip(scene.recorded->info.live
                           ? tr("Set this function's mode in the running program")
                           : tr("Run the program again with this function in that mode, and compare"));
  measure_->setVisible(!recorded.was_timed(shownDevice_, unknownSide_) &&
                       recorded.stats.verdict != Verdict::not_compiled);
}

void TimingsPage::measure() {
  const Scene& scene = workspace().scene();
  if (scene.selected() == nullptr) return;
  const std::string scope = scene.selected()->full_name();
  std::vector values{Assignment::checked("mode", name_of(unknownSide_), scope)};
  const Settings recorded = scene.recorded->settings_at(storage::never_ns, scene.selected());
  if (recorded.devices.has_several() || recorded.device != shownDevice_) {
    values.push_back(Assignment::checked("device", shownDevice_.name(), scope));
  }
  if (workspace().isLive()) {
    tuning_.set(values);
  } else {
    tuning_.rerun(Rerun::Purpose::measure, {values});
  }
}

}  // namespace jitscope::views
