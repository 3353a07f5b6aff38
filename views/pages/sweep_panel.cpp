#include "views/pages/sweep_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>
#include <QSplitter>
#include <QThread>

#include "engine/core/cancellation.h"
#include "views/models/presentation.h"
#include "views/models/replay_desk.h"
#include "views/pages/setting_field.h"
#include "views/widgets/chart.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

/// Larger recordings take seconds and much memory to sweep, so they wait to be asked.
constexpr int64_t mostCallsUnasked = 300'000;

Plot::Axis axisOf(const SweepAxis& values) {
  Plot::Axis axis{titleOf(values[0].name)};
  for (const Assignment& each : values) {
    if (each.value == "0" && each.name.starts_with("limit_")) {
      axis.labels << SweepPanel::tr("no limit");
    } else {
      axis.labels << textOf(each.name == "limit_bytes" ? format_bytes(parse_bytes(each.value)) : each.value);
    }
  }
  return axis;
}

double positionIn(const SweepAxis& axis, const Assignment& value) {
  return static_cast<double>(std::ranges::find(axis, value) - axis.begin());
}

}  // namespace

SweepPanel::SweepPanel(Tuning& tuning)
    : tuning_(tuning),
      first_(namedCombo(tr("The setting to sweep"), "sweep_first", 16)),
      second_(namedCombo(tr("The heat map's second setting"), "sweep_second", 16)),
      start_(namedButton(tr("Start"), "start_sweep", tr("Replay the recording for each value"))),
      note_(quietLabel({}, "sweep_note")) {
  curve_.chart = new Chart("sweep_curve", Chart::Drag::pan);
  heat_.chart = new Chart("heat_map", Chart::Drag::pan);
  for (QComboBox* combo : {first_, second_}) {
    for (const SettingInfo& setting : setting_table()) {
      if (can_sweep(setting.name)) combo->addItem(titleOf(setting.name), textOf(setting.name));
    }
    connect(combo, &QComboBox::activated, this, &SweepPanel::refresh);
  }
  for (Sweep* sweep : {&curve_, &heat_}) {
    connect(start_, &QPushButton::clicked, this, [this, sweep] { launch(*sweep); });
    connect(&sweep->job, &Job::failed, &tuning.workspace(), &Workspace::problem);
    connect(&sweep->job, &Job::rested, this,
            [this, sweep] { draw(*sweep, tr("Press Start to replay each value.")); });
    connect(sweep->chart, &Chart::picked, this, [this, sweep](int column, int row) {
      if (sweep->timesNs.empty() || column < 0 || column >= std::ssize(sweep->columns) || row < 0 ||
          row >= std::ssize(sweep->timesNs)) {
        return;
      }
      std::vector values{sweep->columns[column]};
      if (!sweep->rows.empty()) values.push_back(sweep->rows[row]);
      tuning_.set(values);
    });
  }
  connect(&tuning.workspace(), &Workspace::opened, this, [this] {
    hasChosen_ = false;
    for (Sweep* sweep : {&curve_, &heat_}) {
      sweep->job.cancel();
      sweep->columns.clear();
      sweep->timesNs.clear();
    }
  });
  auto* heading = new QVBoxLayout;
  heading->addLayout(
      rowOf({headingLabel(tr("Sweep")), first_, plainLabel(tr("and")), second_, start_, nullptr}));
  heading->addWidget(note_);
  setLayout(
      rowOf({beneath(heading, splitOf(Qt::Vertical, "sweep_split", {{curve_.chart, 1}, {heat_.chart, 1}}))}));
  layout()->setContentsMargins({});
}

void SweepPanel::chooseFor(const storage::History& recorded) {
  std::vector<std::string_view> settings = settings_that_matter(recorded);
  note_->setText(
      tr("No limit or threshold mattered in this run: nothing was built again, and no verdict was close."));
  note_->setVisible(settings.empty());
  for (const std::string_view usual : {"adj_coef", "limit_count"}) {
    if (std::ranges::count(settings, usual) == 0) settings.push_back(usual);
  }
  first_->setCurrentText(titleOf(settings[0]));
  second_->setCurrentText(titleOf(settings[1]));
}

void SweepPanel::refresh() {
  const storage::HistoryPtr& recorded = tuning_.workspace().scene().recorded;
  if (!recorded || recorded->is_partial) return;
  if (!std::exchange(hasChosen_, true)) chooseFor(*recorded);
  if (second_->currentIndex() == first_->currentIndex()) {
    second_->setCurrentIndex(first_->currentIndex() == 0 ? 1 : 0);
  }
  update(curve_, 9, false);
  update(heat_, 5, true);
}

void SweepPanel::update(Sweep& sweep, size_t mostValues, bool hasRows) {
  const storage::History& recorded = *tuning_.workspace().scene().recorded;
  const auto axisFor = [&](const QComboBox& combo, const SweepAxis& before) {
    const Assignment present = tuning_.present(combo.currentData().toString().toStdString());
    return !sweep.columns.empty() && std::ranges::count(before, present) > 0
               ? before
               : axis_for(present, recorded, mostValues);
  };
  SweepAxis columns = axisFor(*first_, sweep.columns);
  SweepAxis rows = hasRows ? axisFor(*second_, sweep.rows) : SweepAxis{};
  std::string basis = std::to_string(tuning_.profileRevision());
  for (const Assignment& each : tuning_.variation().settings) {
    if (!each.has_place_of(columns[0]) && (rows.empty() || !each.has_place_of(rows[0]))) {
      basis += " " + each.text();
    }
  }
  if (std::tie(columns, rows, basis) != std::tie(sweep.columns, sweep.rows, sweep.basis)) {
    std::tie(sweep.columns, sweep.rows, sweep.basis) =
        std::tuple(std::move(columns), std::move(rows), std::move(basis));
    sweep.timesNs.clear();
    sweep.job.cancel();
    if (recorded.calls.size() <= mostCallsUnasked) launch(sweep);
  }
  draw(sweep, sweep.job.running() == nullptr ? tr("Press Start to replay each value.") : tr("Replaying…"));
}

void SweepPanel::launch(Sweep& sweep) {
  if (sweep.columns.empty() || !sweep.timesNs.empty()) return;
  sweep.job.submit(
      Job::Pace::replace,
      [desk = tuning_.desk(), base = tuning_.variation(), columns = sweep.columns,
       rows = sweep.rows](Job::Context& context) {
        // A slider that is still moving cancels it here, and keeps the cores for its own replay.
        QThread::msleep(120);
        check_for_stop(context.stop);
        context.total = static_cast<int>(columns.size() * std::max<size_t>(1, rows.size()));
        replay::Model model(desk->recording());
        model.stop = context.stop;
        return views::sweep(model, base, columns, rows, [&] { ++context.done; });
      },
      [&sweep](std::vector<std::vector<double>> timesNs) { sweep.timesNs = std::move(timesNs); });
  draw(sweep, tr("Replaying…"));
}

void SweepPanel::draw(const Sweep& sweep, const QString& advice) {
  const auto isIdle = [](const Sweep& each) { return each.timesNs.empty() && each.job.running() == nullptr; };
  start_->setVisible(isIdle(curve_) || isIdle(heat_));
  if (sweep.columns.empty()) return;
  Plot plot{.title = sweep.rows.empty() ? tr("Time in all functions; click to take a value")
                                        : tr("The same for pairs, predicted; bold is best"),
            .x = axisOf(sweep.columns),
            .y = {.unit = Plot::Unit::duration},
            .advice = advice};
  const double column = positionIn(sweep.columns, tuning_.present(sweep.columns[0].name));
  if (!sweep.rows.empty()) {
    plot.y = axisOf(sweep.rows);
    plot.heat = sweep.timesNs;
    plot.ringed = {column, positionIn(sweep.rows, tuning_.present(sweep.rows[0].name))};
  } else if (!sweep.timesNs.empty()) {
    const std::string& function = sweep.columns[0].function;
    Plot::Series& series = plot.series.emplace_back(
        Plot::Series{function.empty() ? tr("set for all functions")
                                      : tr("set for %1").arg(textOf(function).remove("__main__.")),
                     Meaning::setting,
                     Plot::Series::Style::dotted_line,
                     {},
                     true});
    for (const double timeNs : sweep.timesNs[0]) {
      series.points.push_back({static_cast<double>(series.points.size()), timeNs});
    }
    plot.markers.push_back({column, tr("now"), Meaning::setting});
    plot.ringed = {column, 0};
  }
  sweep.chart->present(std::move(plot));
}

}  // namespace jitscope::views
