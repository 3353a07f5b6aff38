#include "views/pages/time_overview.h"

#include <QBoxLayout>

#include "storage/analysis/slowdown.h"
#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/widgets/breakdown_bar.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

constexpr size_t mostHotLines = 100;

std::vector<Column> hotLineColumns() {
  return {
      {TimeOverview::tr("Time"),
       TimeOverview::tr("Sampled in all threads and processes, with the library calls that the line makes. "
                        "Waiting counts only in main threads.")},
      {TimeOverview::tr("Share"),
       TimeOverview::tr("Of the wall time. With several threads, it can pass 100%.")},
      {TimeOverview::tr("Hottest lines"), {}, false},
      {TimeOverview::tr("Code"), {}, false},
      {TimeOverview::tr("Mostly"),
       TimeOverview::tr("The op, kernel or library call that took most, and its arrays"), false}};
}

Row hotLineRow(const Scene& scene, SourceLines& source, const storage::LineTime& line, int64_t wallNs) {
  const double share = static_cast<double>(line.heat_ns()) / std::max(1.0, static_cast<double>(wallNs));
  const QString code = source.at(line.file, line.line);
  return {
      static_cast<qint64>(qHash(pathText(line.file), line.line) / 2),
      {durationCell(line.heat_ns()),
       {percentText(share), share},
       {.text = placeText(line.file, line.line), .tip = textOf(line.function) + "\n" + pathText(line.file)},
       {code.isEmpty() ? textOf(line.function) : code},
       {.text = textOf(line.describe()), .mark = meaningOf(line.times.largest()), .tip = lineTip(line)}},
      targetOf(*scene.recorded,
               {StackFrame::Role::user, line.function, line.file, line.first_line, line.line})};
}

}  // namespace

TimeOverview::TimeOverview(Workspace& workspace)
    : slowdown_(headingLabel({})),
      note_(new ElidedLabel("breakdown_note")),
      bar_(new BreakdownBar),
      lines_(new Table(workspace, "hot_lines", tr("Hottest lines"), hotLineColumns(), 4)) {
  slowdown_->setObjectName("slowdown");
  slowdown_->setWordWrap(true);
  slowdown_->setMinimumWidth(100);
  slowdown_->hide();
  note_->setForegroundRole(QPalette::PlaceholderText);
  lines_->setEmptyText(tr("No line of the program's own code was sampled in this range."));
  connect(lines_, &Table::picked, this,
          [&workspace](const Target& target) { workspace.select(target.function); });
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(4);
  column->addWidget(slowdown_);
  column->addLayout(rowOf({headingLabel(tr("Where the time went")), note_}));
  column->addWidget(bar_);
  column->addWidget(lines_, 1);
  setFocusProxy(lines_);
}

TimeOverview::Sheets TimeOverview::sheetsFor(const Scene& scene) {
  const storage::History& history = *scene.recorded;
  const storage::Samples& samples = history.samples;
  if (samples.empty()) return {.note = adviceWithoutSamples(history.info)};
  Sheets sheets{.times = storage::breakdown_of(samples, history.info, scene.when)};
  sheets.note = tr("%1 of the main thread, by samples").arg(durationText(sheets.times.total()));
  if (scene.history->is_predicted) sheets.note += tr(", as recorded and not as predicted");
  const std::vector<storage::FunctionRow> functions(history.functions.begin(), history.functions.end());
  const auto savings = scene.review && !scene.history->is_predicted ? scene.review->savings : std::nullopt;
  sheets.slowdown =
      textOf(storage::find_slowdown(samples, functions, savings).value_or(storage::Slowdown{}).text);
  SourceLines source(scene);
  for (const storage::LineTime& line :
       storage::times_by_line(*samples.stacks, storage::times_by_stack(samples, scene.when))) {
    if (line.heat_ns() == 0 || sheets.lines.size() == mostHotLines) break;
    sheets.lines.push_back(hotLineRow(scene, source, line, sheets.times.total()));
  }
  return sheets;
}

void TimeOverview::present(const Scene& scene, Sheets sheets) {
  slowdown_->setText(sheets.slowdown);
  slowdown_->setVisible(!sheets.slowdown.isEmpty());
  note_->present(sheets.note);
  bar_->present(sheets.times);
  lines_->rows().setRows(std::move(sheets.lines));
  for (QWidget* part : QList<QWidget*>{bar_, lines_}) part->setVisible(!scene.recorded->samples.empty());
}

}  // namespace jitscope::views
