#include "views/pages/summary_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QLineEdit>

#include "views/models/presentation.h"
#include "views/pages/findings_list.h"
#include "views/pages/time_overview.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

Cell callsCell(const FunctionStats& stats) {
  Cell calls = countCell(stats.calls);
  if (stats.is_loop()) calls.tip = SummaryPage::tr("Its iterations, from when it was found to be hot");
  if (!stats.is_partial) return calls;
  calls.text += '+';
  calls.tip = SummaryPage::tr("It had more, which were too short to time. Its lines have all of its time.");
  return calls;
}

const char* const savingMethod = QT_TR_NOOP(
    "How much sooner it ends than under plain Python. It is estimated from the calls that ran eagerly, until "
    "Verify "
    "in the Tuner has measured it");

std::vector<Column> functionColumns() {
  return {{SummaryPage::tr("Function"), {}, false, true},
          {SummaryPage::tr("Verdict"),
           SummaryPage::tr("Which side runs its calls; a cell's tooltip says why"), false},
          {SummaryPage::tr("Calls")},
          {SummaryPage::tr("Self"),
           SummaryPage::tr("Time in its calls, without the recorded calls that they made")},
          {SummaryPage::tr("Graph"), SummaryPage::tr("Median time of one call as a graph. Beside a speed-up, "
                                                     "it is of the calls that were timed both ways")},
          {SummaryPage::tr("Eager"), SummaryPage::tr("The same for an eager call")},
          {SummaryPage::tr("Speed-up"), SummaryPage::tr("Eager over graph time, for calls of the same kind")},
          {SummaryPage::tr("Saved"), SummaryPage::tr(savingMethod)},
          {SummaryPage::tr("Hits"), SummaryPage::tr("The share of lookups that found an entry")},
          {SummaryPage::tr("Compiles")},
          {SummaryPage::tr("Compiling"), SummaryPage::tr("Time spent capturing and compiling")},
          {SummaryPage::tr("Evictions"), SummaryPage::tr("Entries that were evicted")}};
}

/// Null for a part of the run, and while it is recorded. The sums of `Figures` then give a rougher estimate.
const storage::Savings* savingsIn(const Scene& scene) {
  const bool isWhole = scene.when == storage::Interval{} && !scene.history->is_partial;
  return isWhole && scene.review && scene.review->savings ? &*scene.review->savings : nullptr;
}

/// The text of a saving, and a note on how far to trust it.
struct Saving {
  std::optional<double> ns;
  QString note;
};

Saving savingOf(const Figures& figures, const storage::Savings::Part* part) {
  const int64_t uncompared = part != nullptr ? part->uncompared_calls : figures.unknown_calls;
  const double ns = part != nullptr ? static_cast<double>(part->saved.ns) : figures.saved_ns;
  if (uncompared > 0 && (part == nullptr || uncompared * 20 > figures.stats.graph_calls)) {
    return {uncompared < figures.stats.graph_calls ? std::optional(ns) : std::nullopt,
            SummaryPage::tr("%1 not timed eagerly").arg(counted(uncompared, "call"))};
  }
  if (part == nullptr) return {ns, SummaryPage::tr("rough; a whole run has a range")};
  const Estimate& saved = part->saved;
  if (saved.may_be_zero()) {
    return {ns, SummaryPage::tr("may be none: ± %1").arg(durationText(saved.margin_ns))};
  }
  return {ns, SummaryPage::tr("%1 to %2").arg(durationText(saved.low_ns()), durationText(saved.high_ns()))};
}

Cell savingCell(const Figures& figures, const storage::Savings* savings) {
  const bool isKnown = savings != nullptr && savings->functions.contains(figures.id);
  const storage::Savings::Part* part = isKnown ? &savings->functions.at(figures.id) : nullptr;
  const Saving saving = savingOf(figures, part);
  Cell cell = durationCell(saving.ns);
  cell.tip = cell.text + ", " + saving.note;
  if (saving.ns && part != nullptr && part->saved.may_be_zero()) cell.text = "≈ 0";
  return cell;
}

Row functionRow(const Figures& figures, const storage::Savings* savings) {
  const FunctionStats& stats = figures.stats;
  const Cell name{.text = textOf(stats.name),
                  .tip = textOf(stats.module + "." + stats.name) + "\n" + placeText(stats.file, stats.line)};
  Cell verdict = textCell(std::string(name_of(stats.verdict)), meaningOfVerdict(stats.verdict));
  if (stats.device != "cpu") {
    verdict.text = SummaryPage::tr("%1 on %2").arg(verdict.text, textOf(stats.device));
  }
  verdict.tip = textOf(stats.reason);
  Cell eager = durationCell(inNanoseconds(stats.eager_seconds));
  if (stats.eager_contains_compiled && eager.number) {
    eager.tip = SummaryPage::tr("%1, which includes compiled functions that it calls, or compiled loops")
                    .arg(eager.text);
    eager.text += "*";
  }
  return {
      figures.id,
      {name, verdict, callsCell(stats), durationCell(stats.self_seconds * 1e9),
       durationCell(inNanoseconds(stats.graph_seconds)), eager, Cell{ratioText(stats.speedup), stats.speedup},
       savingCell(figures, savings), Cell{percentText(figures.hit_rate()), figures.hit_rate()},
       countCell(stats.compiles), durationCell(stats.compile_seconds * 1e9), countCell(stats.evictions)},
      {figures.id}};
}

/// Each tile's value and the note beneath it.
std::array<std::pair<QString, QString>, 5> tileTexts(const Figures& sum, const Saving& saving) {
  const FunctionStats& stats = sum.stats;
  return {
      {{durationText(saving.ns), saving.note},
       {durationText(stats.self_seconds * 1e9), counted(stats.calls, stats.is_loop() ? "iteration" : "call")},
       {durationText(stats.compile_seconds * 1e9), counted(stats.compiles, "compile")},
       {percentText(sum.hit_rate()), counted(stats.misses, "miss", "misses")},
       {countText(stats.evictions),
        SummaryPage::tr("%1 held").arg(counted(stats.entries, "entry", "entries"))}}};
}

}  // namespace

SummaryPage::SummaryPage(Tuning& tuning)
    : View(tuning.workspace(), tr("Summary")),
      tuning_(tuning),
      overview_(new TimeOverview(workspace())),
      findings_(new FindingsList(tuning)),
      functions_(new Table(workspace(), "functions", tr("Functions"), functionColumns(), 0)) {
  QLineEdit* search = searchField("search", tr("Search the functions"));
  connect(search, &QLineEdit::textChanged, &functions_->rows(), &RowsModel::search);
  connect(search, &QLineEdit::returnPressed, functions_, qOverload<>(&QWidget::setFocus));
  search->setMaximumWidth(140);
  functions_->setEmptyText(tr("No function matches the search."));
  connect(functions_, &Table::picked, this,
          [this](const Target& target) { workspace().select(target.function); });

  connect(&tuning, &Tuning::changed, this, &SummaryPage::refreshSoon);

  functionsPart_ = beneath(rowOf({headingLabel(tr("Functions")), buildTiles(), search}), functions_);
  auto* body = new QWidget;
  auto* column = new QVBoxLayout(body);
  column->setContentsMargins({});
  column->addWidget(overview_, 4);
  column->addWidget(findings_, 3);
  column->addWidget(functionsPart_, 4);
  setBody(body);
  setFocusProxy(functions_);
}

QWidget* SummaryPage::buildTiles() {
  const std::array<std::tuple<QString, const char*, QString>, 5> kinds{
      {{tr("Saved, est."), "saved", tr(savingMethod)},
       {tr("Time"), "self_time", tr("The time in all recorded functions")},
       {tr("Compiling"), "compiling", tr("Capturing and compiling, in the background or not")},
       {tr("Hit rate"), "hit_rate", tr("The share of lookups that found an entry")},
       {tr("Evictions"), "evictions", tr("Entries that a limit or a command removed")}}};
  auto* strip = new QWidget;
  auto* row = new QHBoxLayout(strip);
  row->setContentsMargins(6, 0, 6, 0);
  strip->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  for (size_t tile = 0; tile < tiles_.size(); ++tile) {
    const auto& [title, name, tip] = kinds[tile];
    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    frame->setBackgroundRole(QPalette::Base);
    frame->setAutoFillBackground(true);
    frame->setToolTip(plainTip(tip));
    tiles_[tile] = {plainLabel(title), headingLabel({}, 1.1), new ElidedLabel};
    tiles_[tile].value->setObjectName(name);
    tiles_[tile].note->setForegroundRole(QPalette::PlaceholderText);
    auto* column = new QVBoxLayout(frame);
    column->setContentsMargins(8, 2, 8, 2);
    column->setSpacing(0);
    QBoxLayout* figure = rowOf({tiles_[tile].title, tiles_[tile].value, nullptr});
    column->addLayout(figure);
    figure->setSpacing(6);
    column->addWidget(tiles_[tile].note);
    row->addWidget(frame, tile == 0 ? 3 : 2);
  }
  return strip;
}

void SummaryPage::presentTiles(const Scene& scene, const Figures& sum,
                               const std::optional<Figures>& recorded) {
  const bool isPredicted = scene.history->is_predicted;
  const storage::Savings* savings = savingsIn(scene);
  Saving saving = savingOf(sum, savings == nullptr ? nullptr : &savings->whole);
  if (scene.history->is_partial) saving.note = tr("the calls are still being read");
  const std::optional<double> plainNs =
      scene.when == storage::Interval{} ? tuning_.plainDurationNs() : std::nullopt;
  const Verification* verified = plainNs ? tuning_.verification() : nullptr;
  const bool isMeasured = plainNs && (!isPredicted || verified != nullptr);
  if (plainNs) {
    saving = {*plainNs - static_cast<double>(scene.history->info.duration_ns),
              tr("of Python's %1").arg(durationText(plainNs))};
  }
  if (isPredicted && verified != nullptr) {
    saving = {verified->pythonNs - verified->jitscopeNs,
              tr("of Python's %1").arg(durationText(verified->pythonNs))};
  }
  tiles_[0].title->setText(isMeasured ? tr("Saved, measured") : tr("Saved, est."));
  const auto texts = tileTexts(sum, saving);
  for (size_t position = 0; position < tiles_.size(); ++position) {
    const Tile& tile = tiles_[position];
    const bool isSaving = position == 0;
    QFont font = tile.value->font();
    font.setItalic(isPredicted && !(isSaving && isMeasured));
    tile.value->setFont(font);
    tile.value->setText(texts[position].first);
    tile.value->setAccessibleName(tile.title->text() + ": " + texts[position].first);
    tile.note->present(recorded && !isSaving
                           ? tr("recorded: %1").arg(tileTexts(*recorded, {})[position].first)
                           : texts[position].second);
  }
}

void SummaryPage::refresh(const Scene& scene) {
  struct Sums {
    Figures shown;
    std::optional<Figures> recorded;
    std::vector<Row> rows;
    TimeOverview::Sheets overview;
  };
  findings_->present(scene);
  compute(
      [](const Scene& at, const std::stop_token& /*stop*/) {
        const std::vector<Figures> figures = figures_in(*at.history, at.when);
        Sums sums{sum_of(figures)};
        // A part of one run holds other calls than that part of another.
        if (at.history->is_predicted && at.when == storage::Interval{}) {
          sums.recorded = sum_of(figures_in(*at.recorded, at.when));
        }
        for (const Figures& each : figures) sums.rows.push_back(functionRow(each, savingsIn(at)));
        sums.overview = TimeOverview::sheetsFor(at);
        return sums;
      },
      [this](const Scene& at, Sums sums) {
        overview_->present(at, std::move(sums.overview));
        static_cast<QBoxLayout*>(overview_->parentWidget()->layout())
            ->setStretch(0, at.recorded->samples.empty() ? 0 : 4);
        functionsPart_->setVisible(!at.history->functions.empty());
        setFocusProxy(at.history->functions.empty() ? static_cast<QWidget*>(overview_) : functions_);
        presentTiles(at, sums.shown, sums.recorded);
        functions_->rows().setRows(std::move(sums.rows), at.history->is_predicted);
        functions_->markRow(workspace().scene().function);
      });
}

}  // namespace jitscope::views
