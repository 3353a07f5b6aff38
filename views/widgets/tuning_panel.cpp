#include "views/widgets/tuning_panel.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLabel>
#include <QSlider>
#include <cmath>

namespace jitscope::views {
namespace {

constexpr int sendIntervalMs = 80;
constexpr int settleMs = 1000;
/// The slider is logarithmic in 1 + adj_coef, from 0.1 to 100, because speed-ups are ratios.
constexpr int stepsPerDecade = 100;

int sliderPosition(double adjCoef) {
  return static_cast<int>(std::lround(stepsPerDecade * std::log10(1 + adjCoef)));
}

QString meaningOf(const char* setting) {
  return QString::fromStdString(std::string(setting_named(setting).meaning)).remove('`');
}

}  // namespace

TuningPanel::TuningPanel(QWidget* parent)
    : QWidget(parent),
      scope_(new QComboBox),
      adjCoefSlider_(new QSlider(Qt::Horizontal)),
      adjCoef_(new QDoubleSpinBox),
      limitCount_(new QSpinBox),
      mode_(new QComboBox),
      hint_(new QLabel) {
  scope_->setObjectName("scope");
  scope_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  scope_->addItems({tr("all functions"), tr("the selected function")});
  adjCoefSlider_->setObjectName("adj_coef_slider");
  adjCoefSlider_->setAccessibleName("adj_coef");
  adjCoefSlider_->setRange(-stepsPerDecade, 2 * stepsPerDecade);
  adjCoefSlider_->setPageStep(stepsPerDecade / 4);
  adjCoef_->setRange(-0.99, 1e6);
  adjCoef_->setSingleStep(0.05);
  adjCoef_->setKeyboardTracking(false);
  limitCount_->setRange(0, 1'000'000);
  limitCount_->setSpecialValueText(tr("no limit"));
  limitCount_->setKeyboardTracking(false);
  mode_->addItems({"auto", "graph", "eager"});
  hint_->setWordWrap(true);
  hint_->setForegroundRole(QPalette::PlaceholderText);

  auto* form = new QFormLayout(this);
  const auto addSetting = [&](const char* name, QWidget* control) {
    control->setObjectName(name);
    control->setToolTip(meaningOf(name));
    form->addRow(name, control);
  };
  form->addRow(tr("Apply to"), scope_);
  addSetting("adj_coef", adjCoef_);
  adjCoefSlider_->setToolTip(adjCoef_->toolTip());
  form->addRow(QString(), adjCoefSlider_);
  addSetting("limit_count", limitCount_);
  addSetting("mode", mode_);
  form->addRow(hint_);

  sendTimer_.setSingleShot(true);
  sendTimer_.setInterval(sendIntervalMs);
  connectControls();
  present({});
}

void TuningPanel::connectControls() {
  connect(scope_, &QComboBox::currentIndexChanged, this, &TuningPanel::showValues);
  connect(adjCoefSlider_, &QSlider::valueChanged, this, [this](int position) {
    adjCoef_->setValue(std::pow(10.0, static_cast<double>(position) / stepsPerDecade) - 1);
  });
  connect(adjCoef_, &QDoubleSpinBox::valueChanged, this, [this](double value) {
    const QSignalBlocker quiet(adjCoefSlider_);
    const double shownBySlider =
        std::pow(10.0, static_cast<double>(adjCoefSlider_->value()) / stepsPerDecade) - 1;
    // Rounding to two decimals must not drag the handle back.
    if (std::abs(shownBySlider - value) > 0.005) adjCoefSlider_->setValue(sliderPosition(value));
    queue("adj_coef", QString::number(value, 'f', 2));
  });
  connect(limitCount_, &QSpinBox::valueChanged, this,
          [this](int value) { queue("limit_count", QString::number(value)); });
  connect(mode_, &QComboBox::currentTextChanged, this, [this](const QString& mode) { queue("mode", mode); });
  connect(&sendTimer_, &QTimer::timeout, this, [this] {
    for (const auto& [name, assignment] : std::exchange(unsent_, {})) emit assigned(assignment);
  });
}

void TuningPanel::queue(const std::string& name, const QString& value) {
  unsent_[name] =
      Assignment::checked(name, value.toStdString(), scope_->currentIndex() == 0 ? "" : functionScope_);
  sinceEdit_.start();
  if (!sendTimer_.isActive()) sendTimer_.start();
}

void TuningPanel::present(const SessionSnapshot& snapshot) {
  const FunctionStats* function = snapshot.selectedStats();
  const std::string scope = function == nullptr ? "" : function->module + "." + function->name;
  const bool hasOtherFunction = std::exchange(functionScope_, scope) != scope;
  globalSettings_ = snapshot.settingsFor(nullptr);
  functionSettings_ = snapshot.settingsFor(function);
  scope_->setItemText(1, function == nullptr ? tr("the selected function")
                                             : tr("%1 only").arg(QString::fromStdString(function->name)));

  const bool canTune = snapshot.info.live && (function != nullptr || scope_->currentIndex() == 0);
  for (QWidget* control : std::initializer_list<QWidget*>{adjCoef_, adjCoefSlider_, limitCount_, mode_}) {
    control->setEnabled(canTune);
  }
  if (!snapshot.info.live) {
    hint_->setText(tr("Settings can be changed while a program runs."));
  } else if (scope_->currentIndex() == 0 && functionSettings_ != globalSettings_) {
    hint_->setText(tr("The selected function has values of its own, which win over these."));
  } else {
    hint_->setText(
        tr("Eager serves when graph time × (1 + adj_coef) is above eager time. A change acts from the next "
           "call."));
  }

  const bool isBeingEdited =
      (sinceEdit_.isValid() && !sinceEdit_.hasExpired(settleMs)) || adjCoefSlider_->isSliderDown();
  if (hasOtherFunction ? scope_->currentIndex() == 1 || !isBeingEdited : !isBeingEdited) showValues();
}

void TuningPanel::showValues() {
  const Settings& settings = scope_->currentIndex() == 0 ? globalSettings_ : functionSettings_;
  const QSignalBlocker first(adjCoef_);
  const QSignalBlocker second(adjCoefSlider_);
  const QSignalBlocker third(limitCount_);
  const QSignalBlocker fourth(mode_);
  // Setting even an equal value would wipe what someone is typing.
  if (std::abs(adjCoef_->value() - settings.adj_coef) > 0.005) {
    adjCoef_->setValue(settings.adj_coef);
    adjCoefSlider_->setValue(sliderPosition(settings.adj_coef));
  }
  if (limitCount_->value() != settings.limit_count) {
    limitCount_->setValue(static_cast<int>(settings.limit_count));
  }
  mode_->setCurrentIndex(static_cast<int>(settings.mode));
}

}  // namespace jitscope::views
