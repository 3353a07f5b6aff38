#include "views/pages/replay_bar.h"

#include <QComboBox>
#include <QLayout>
#include <QSlider>

#include "views/models/presentation.h"
#include "views/widgets/icons.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

constexpr int scrubberSteps = 10'000;

}  // namespace

ReplayBar::ReplayBar(Workspace& workspace)
    : QToolBar(tr("Replay")),
      workspace_(workspace),
      scrubber_(new QSlider(Qt::Horizontal)),
      time_(plainLabel({}, "replay_time")) {
  setObjectName("replay_bar");
  setMovable(false);
  setIconSize({16, 16});
  const auto add = [&](Glyph glyph, const QString& text, const char* name, const char* keys,
                       const auto& act) {
    QAction* action = commands_.emplace_back(addAction(iconOf(glyph), text, QKeySequence(keys), this, act));
    action->setObjectName(name);
    action->setToolTip(QString("%1 (%2)").arg(action->iconText(), keys));
    widgetForAction(action)->setObjectName(name);
    return action;
  };
  add(Glyph::previous, tr("P&revious miss or eviction"), "step_back", "F7", [this] { player_.step(false); });
  play_ = add(Glyph::play, tr("&Play or pause"), "play", "F9",
              [this] { player_.isPlaying() ? player_.pause() : player_.play(); });
  add(Glyph::next, tr("&Next miss or eviction"), "step", "F8", [this] { player_.step(true); });
  add(Glyph::end, tr("Go to the &end"), "to_end", "Shift+F9", [this] { player_.goToEnd(); });

  QComboBox* speeds = namedCombo(tr("Speed of the replay"), "speed", 5);
  for (const double speed : {0.001, 0.01, 0.1, 0.5, 1.0, 2.0, 10.0, 100.0}) {
    speeds->addItem(QString::number(speed) + "×", speed);
  }
  speeds->setCurrentText("1×");
  connect(speeds, &QComboBox::activated, this,
          [this, speeds] { player_.setSpeed(speeds->currentData().toDouble()); });
  addWidget(speeds);

  scrubber_->setObjectName("scrubber");
  scrubber_->setAccessibleName(tr("Playhead"));
  scrubber_->setRange(0, scrubberSteps);
  scrubber_->setSingleStep(scrubberSteps / 200);
  scrubber_->setPageStep(scrubberSteps / 20);
  connect(scrubber_, &QSlider::valueChanged, this, [this](int value) {
    const auto timeNs =
        static_cast<int64_t>(static_cast<double>(workspace_.durationNs()) * value / scrubberSteps);
    workspace_.setPlayhead(value == scrubberSteps ? std::nullopt : std::optional(timeNs));
  });
  layout()->setSpacing(4);
  addWidget(scrubber_);
  time_->setAlignment(Qt::AlignCenter);
  time_->setMinimumWidth(fontMetrics().horizontalAdvance("000.000 s of 000.000 s"));
  addWidget(time_);

  connect(&player_, &Player::arrived, this, &ReplayBar::said);
  connect(&player_, &Player::changed, this,
          [this] { play_->setIcon(iconOf(player_.isPlaying() ? Glyph::pause : Glyph::play)); });
  connect(&workspace, &Workspace::changed, this, &ReplayBar::follow);
  follow();
}

void ReplayBar::follow() {
  const Scene& scene = workspace_.scene();
  setEnabled(scene.history != nullptr);
  const auto durationNs = static_cast<double>(workspace_.durationNs());
  const double timeNs = scene.playheadNs ? static_cast<double>(*scene.playheadNs) : durationNs;
  time_->setText(scene.history ? tr("%1 of %2").arg(momentText(timeNs), momentText(durationNs)) : QString());
  const QSignalBlocker quiet(scrubber_);
  if (!scrubber_->isSliderDown()) scrubber_->setValue(qRound(timeNs / durationNs * scrubberSteps));
}

}  // namespace jitscope::views
