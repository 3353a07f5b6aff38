#include "views/pages/compare_page.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabWidget>

#include "storage/analysis/comparison.h"
#include "views/analysis/figures.h"
#include "views/models/presentation.h"
#include "views/widgets/chart.h"
#include "views/widgets/flame_graph.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

using Histories = std::array<storage::HistoryPtr, 2>;

struct CompareSheets {
  std::vector<Row> rows;
  Plot plot;
  QString verdict;
  Flame flame;
};

/// The side that was recorded first. A change leads from it to the other.
size_t earlierOf(const Histories& histories) {
  const auto order = [&](size_t side) {
    return std::tie(histories[side]->info.started_ns, histories[side]->info.id);
  };
  return order(1) < order(0) ? 1 : 0;
}

QString changeText(double before, double after) {
  return QString::asprintf("%+.1f%%", (after / before - 1) * 100).replace('-', u'−');
}

/// Functions of the other session alone have ids below 0.
qint64 idOf(const storage::FunctionPair& pair) {
  return pair.ids[0].empty() ? -qint64{pair.ids[1][0]} : pair.ids[0][0];
}

Row pairRow(const storage::FunctionPair& pair, size_t earlier) {
  Row row{idOf(pair), {textCell(pair.either().name)}, {pair.ids[0].empty() ? 0 : pair.ids[0][0]}};
  const auto addBoth = [&](const auto& cellOf) {
    for (const size_t side : {0, 1}) {
      row.cells.emplace_back(pair.stats[side] ? cellOf(*pair.stats[side]) : durationCell({}));
    }
  };
  addBoth([](const FunctionStats& stats) { return durationCell(stats.self_seconds * 1e9); });
  Cell& change = row.cells.emplace_back(durationCell({}));
  const std::optional<FunctionStats>& before = pair.stats[earlier];
  const std::optional<FunctionStats>& after = pair.stats[1 - earlier];
  if (before && after && before->self_seconds > 0) {
    change = {.text = changeText(before->self_seconds, after->self_seconds),
              .number = after->self_seconds / before->self_seconds};
  }
  addBoth([](const FunctionStats& stats) { return countCell(stats.calls); });
  addBoth([](const FunctionStats& stats) {
    return textCell(std::string(name_of(stats.verdict)), meaningOfVerdict(stats.verdict));
  });
  addBoth([](const FunctionStats& stats) { return countCell(stats.compiles); });
  addBoth([](const FunctionStats& stats) { return countCell(stats.evictions); });
  return row;
}

Plot overlay(const storage::FunctionPair& pair, const Histories& histories, storage::Interval when,
             const std::stop_token& stop) {
  std::array<Distribution, 2> both;
  std::array<QString, 2> names{"A", "B"};
  for (const size_t run : {0, 1}) {
    const storage::FunctionHistory* function =
        pair.ids[run].empty() ? nullptr : histories[run]->function(pair.ids[run][0]);
    const Device device = function == nullptr ? Device() : function->device();
    both[run] = distribution_of(*histories[run], {pair.ids[run], when, std::nullopt, device}, stop);
    if (!device.is_cpu()) names[run] = ComparePage::tr("%1 on %2").arg(names[run], textOf(device.name()));
  }
  Plot plot = overlayOf(both, names);
  plot.title = ComparePage::tr("What callers of %1 waited").arg(textOf(pair.either().name));
  return plot;
}

CompareSheets compareSheets(const Histories& histories, storage::Interval when, qint64 chosen,
                            const std::stop_token& stop) {
  std::array<std::vector<storage::FunctionRow>, 2> functions;
  std::array<double, 2> seconds{};
  QString doubts;
  for (const size_t side : {0, 1}) {
    for (Figures& figures : figures_in(*histories[side], when)) {
      seconds[side] += figures.stats.self_seconds;
      functions[side].push_back({figures.id, std::move(figures.stats)});
    }
    const std::string doubt = storage::doubt_about(histories[side]->info, !functions[side].empty());
    if (!doubt.empty()) {
      doubts += ComparePage::tr(" %1 may not be a whole run: %2.").arg(side == 0 ? "A" : "B", textOf(doubt));
    }
  }
  const size_t earlier = earlierOf(histories);
  CompareSheets sheets;
  const std::array runs{&histories[earlier]->samples, &histories[1 - earlier]->samples};
  // An edit between the runs moves lines, but seldom functions.
  if (!runs[0]->empty() && !runs[1]->empty()) {
    sheets.flame = flame_of(runs, when, {.splits_lines = false}, stop);
  }
  for (const storage::FunctionPair& pair : storage::pair_functions(functions)) {
    sheets.rows.push_back(pairRow(pair, earlier));
    if (idOf(pair) == chosen || std::ranges::count(pair.ids[0], chosen) > 0) {
      sheets.plot = overlay(pair, histories, when, stop);
    }
  }
  const auto timeIn = [&](size_t side) {
    return ComparePage::tr("%1 in %2").arg(durationText(seconds[side] * 1e9), side == 0 ? "A" : "B");
  };
  sheets.verdict = ComparePage::tr("Time in functions%1: %2, then %3")
                       .arg(when == storage::Interval{} ? "" : ComparePage::tr(", over this range of each"),
                            timeIn(earlier), timeIn(1 - earlier));
  sheets.verdict +=
      (seconds[earlier] > 0 ? " (" + changeText(seconds[earlier], seconds[1 - earlier]) + ")." : ".") +
      doubts;
  const std::array wholeNs{static_cast<double>(histories[earlier]->info.duration_ns),
                           static_cast<double>(histories[1 - earlier]->info.duration_ns)};
  // What counts as a function changes with the settings, so the whole run is the better measure.
  if (when == storage::Interval{} && wholeNs[0] > 0) {
    sheets.verdict.prepend(
        ComparePage::tr("The whole run: %1, then %2 (%3). ")
            .arg(durationText(wholeNs[0]), durationText(wholeNs[1]), changeText(wholeNs[0], wholeNs[1])));
  }
  if (sheets.rows.empty()) {
    sheets.verdict = ComparePage::tr("Neither run called a recorded function. They took %1, then %2.")
                         .arg(durationText(histories[earlier]->info.duration_ns),
                              durationText(histories[1 - earlier]->info.duration_ns));
  }
  return sheets;
}

std::vector<Column> pairColumns() {
  std::vector<Column> columns{{ComparePage::tr("Function"), {}, false, true}};
  const auto addBoth = [&](const QString& title, const QString& tip = {}, bool isNumber = true) {
    for (const char* side : {" A", " B"}) columns.push_back({title + side, tip, isNumber});
  };
  addBoth(ComparePage::tr("Self"),
          ComparePage::tr("Time in its calls, without the recorded calls that they made"));
  columns.push_back({ComparePage::tr("Change"),
                     ComparePage::tr("Of its self time, from the earlier recording to the later")});
  addBoth(ComparePage::tr("Calls"));
  addBoth(ComparePage::tr("Verdict"), {}, false);
  addBoth(ComparePage::tr("Compiles"));
  addBoth(ComparePage::tr("Evictions"));
  return columns;
}

}  // namespace

ComparePage::ComparePage(Workspace& workspace)
    : View(workspace, tr("Compare")),
      names_(new ElidedLabel("compared")),
      stack_(new QStackedWidget),
      advice_(quietLabel()),
      verdict_(plainLabel({}, "comparison")),
      table_(new Table(workspace, "pairs", tr("Functions in both sessions"), pairColumns(), 0)),
      chart_(new Chart("overlay", Chart::Drag::pan)),
      tabs_(new QTabWidget),
      flame_(new FlameGraph(workspace, "flame_difference", tr("Difference of the flame graphs"))) {
  QPushButton* choose = namedButton(tr("Choose B…"), "choose_other", tr("Open the session to compare with"));
  connect(choose, &QPushButton::clicked, this, &ComparePage::otherWanted);
  connect(table_, &Table::picked, this, [this, &workspace](const Target& target) {
    otherFunction_ = target.function == 0 ? -table_->currentRow()->id : 0;
    workspace.select(target.function);
    refreshSoon();
  });
  advice_->setAlignment(Qt::AlignCenter);
  verdict_->setWordWrap(true);
  stack_->addWidget(advice_);
  tabs_->setObjectName("compare_tabs");
  tabs_->addTab(splitOf(Qt::Vertical, "compare_split", {{table_, 2}, {chart_, 3}}), tr("Functions"));
  QLabel* legend =
      quietLabel(tr("From the earlier recording to the later: red took longer, and blue less long. "
                    "Each frame has room for the longer of its two times."));
  tabs_->addTab(beneath(rowOf({legend}), flame_), tr("Flame"));
  stack_->addWidget(beneath(rowOf({verdict_}), tabs_));
  setBody(beneath(rowOf({names_, choose}), stack_));
  setFocusProxy(choose);
}

void ComparePage::refresh(const Scene& scene) {
  const SessionFollower& other = workspace().other();
  const auto nameOf = [](const QString& path) {
    return path.isEmpty() ? tr("none yet") : QFileInfo(path).fileName();
  };
  names_->present(tr("A: %1     B: %2").arg(nameOf(scene.path), nameOf(other.path())));
  if (std::exchange(function_, scene.function) != scene.function || !other.history()) {
    otherFunction_ = 0;
    chart_->resetZoom();
  }
  if (!other.history()) {
    advice_->setText(other.path().isEmpty() ? tr("Choose a second session, or drop one here.\nRun again, and "
                                                 "Verify in the Tuner, bring one too.")
                                            : tr("Waiting for session B…"));
    stack_->setCurrentIndex(0);
    giveUp({});
    return;
  }
  const qint64 chosen = otherFunction_ == 0 ? qint64{scene.function} : -qint64{otherFunction_};
  compute(
      [second = other.history(), chosen](const Scene& at, const std::stop_token& stop) {
        return compareSheets({at.recorded, second}, at.when, chosen, stop);
      },
      [this, chosen](const Scene& /*at*/, CompareSheets sheets) {
        stack_->setCurrentIndex(1);
        verdict_->setText(sheets.verdict);
        tabs_->setTabEnabled(0, !sheets.rows.empty() || sheets.flame.empty());
        flame_->present(std::move(sheets.flame), tr("One of the sessions holds no samples of this range."));
        table_->rows().setRows(std::move(sheets.rows));
        table_->markRow(chosen);
        chart_->present(std::move(sheets.plot));
      });
}

}  // namespace jitscope::views
