#include "views/pages/tuner_page.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>

#include "views/models/presentation.h"
#include "views/pages/sweep_panel.h"
#include "views/pages/tuner_outcome.h"
#include "views/pages/verification_box.h"
#include "views/widgets/chart.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {

TunerPage::TunerPage(Tuning& tuning, const QList<QAction*>& actions)
    : View(tuning.workspace(), tr("Tuner")),
      tuning_(tuning),
      outcome_(
          new Table(workspace(), "outcome", tr("What the settings do"), {{{}, {}, false}, {}, {}, {}}, 0)),
      remarks_(quietLabel({}, "tuner_remarks")),
      verification_(new VerificationBox),
      course_(new Chart("course", Chart::Drag::share)),
      spread_(new Chart("spread", Chart::Drag::pan)),
      sweeps_(new SweepPanel(tuning)),
      side_(new QStackedWidget) {
  QList<QWidget*> buttons;
  for (QAction* action : actions) {
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setObjectName(action->objectName());
    button->setFocusPolicy(Qt::StrongFocus);
    buttons << button;
  }
  outcome_->setSortingEnabled(false);
  remarks_->setAlignment(Qt::AlignTop);
  remarks_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  remarks_->setMinimumWidth(100);
  side_->addWidget(sweeps_);
  side_->addWidget(spread_);
  connect(course_, &Chart::spanned, &workspace(), &Workspace::setRange);
  connect(&tuning, &Tuning::changed, this, &TunerPage::refreshSoon);
  QSplitter* left = splitOf(Qt::Vertical, "tuner_outcome", {{outcome_, 11}, {course_, 9}});
  auto* heading = new QVBoxLayout;
  heading->addLayout(rowOf(buttons << nullptr));
  heading->addWidget(remarks_);
  heading->addWidget(verification_);
  setBody(beneath(heading, splitOf(Qt::Horizontal, "tuner_split", {{left, 1}, {side_, 1}})));
  setFocusProxy(buttons[0]);
}

QString TunerPage::remarks(const Scene& scene) {
  if (workspace().isLive()) {
    return tr(
        "A change of the settings acts on the running program at once, and is measured here. Once the "
        "program ends, its recording can be swept.");
  }
  if (!tuning_.isVaried()) {
    return tr(
        "Move a slider to replay the recording under that value, or let Find best search. Predictions are in "
        "italics or dashed; Verify checks one by a real run.");
  }
  const auto& prediction = workspace().prediction();
  if (tuning_.isPredicting() && !prediction) return tr("Replaying…");
  if (!prediction) {
    return tuning_.isPredictionStale() ? tr("There is no prediction. Change a setting to try again.")
                                       : tr("These settings change nothing that the recording had.");
  }
  QStringList lines{tr("Predicted under %1: the run would %2.")
                        .arg(tuning_.describeVariation(), textOf(storage::describe_gain(prediction->gain)))};
  // A measurement needs no caveats.
  if (tuning_.verification() != nullptr) return lines[0];
  const auto isLiveChange = [](const storage::TimedSetting& each) {
    return each.change.origin == Origin::live;
  };
  if (std::ranges::any_of(scene.recorded->settings, isLiveChange)) {
    lines << tr(
        "• a replay makes live changes when they were made; a rerun has the last values from its start");
  }
  const auto add = [&](const std::vector<std::string>& notes) {
    for (const std::string& note : notes) lines << "• " + textOf(note);
  };
  add(prediction->outcome.unknowns);
  for (const replay::Outcome::Function& function : prediction->outcome.functions) {
    if (function.id == scene.function) add(function.unknowns);
  }
  add(tuning_.notes());
  return lines.join('\n');
}

void TunerPage::refresh(const Scene& scene) {
  const bool isLive = workspace().isLive();
  side_->setCurrentIndex(isLive ? 1 : 0);
  if (!isLive) sweeps_->refresh();
  constexpr qsizetype mostLines = 8;
  const QString all = remarks(scene);
  const qsizetype hidden = all.count('\n') + 1 - mostLines;
  remarks_->setText(hidden <= 1 ? all
                                : all.section('\n', 0, mostLines - 1) +
                                      tr("\n• and %1 more, in the tooltip").arg(hidden));
  remarks_->setToolTip(hidden <= 1 ? QString() : plainTip(all));
  verification_->present(tuning_.verification());
  const storage::HistoryPtr predicted =
      workspace().prediction() ? workspace().prediction()->history : nullptr;
  const storage::HistoryPtr verified = tuning_.isVerified() ? workspace().other().history() : nullptr;
  compute(
      [=](const Scene& at, const std::stop_token& stop) {
        return isLive ? liveOutcome(at, stop) : replayedOutcome(at, predicted, verified, stop);
      },
      [this](const Scene& /*at*/, TunerOutcome outcome) {
        for (int column = 1; column <= std::ssize(outcome.titles); ++column) {
          outcome_->rows().setTitle(column, outcome.titles[column - 1]);
        }
        for (int column = 1; column <= std::ssize(outcome.titles); ++column) {
          outcome_->setColumnShown(column, !outcome.titles[column - 1].isEmpty());
        }
        outcome_->rows().setRows(std::move(outcome.rows));
        course_->present(std::move(outcome.course));
        spread_->present(std::move(outcome.spread));
      });
}

}  // namespace jitscope::views
