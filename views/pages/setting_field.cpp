#include "views/pages/setting_field.h"

#include <QComboBox>
#include <QGridLayout>
#include <QKeyEvent>
#include <QLineEdit>
#include <QSlider>
#include <cmath>

#include <map>
#include "engine/core/errors.h"
#include "views/models/presentation.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

std::vector<double> stopsFor(std::string_view setting) {
  if (setting == "adj_coef") {
    return {-0.9, -0.8, -0.7, -0.6, -0.5, -0.4, -0.3, -0.2, -0.1, -0.05, 0,  0.05, 0.1, 0.15, 0.2, 0.3,
            0.4,  0.5,  0.75, 1,    1.5,  2,    3,    4,    6,    9,     14, 19,   29,  49,   99};
  }
  std::vector<double> stops;
  if (setting == "limit_count") {
    stops = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,  13, 14,
             15, 16, 18, 20, 24, 28, 32, 40, 48, 64, 96, 128, 256};
  }
  for (int power = 1; setting == "limit_size" && power <= 4; ++power) {
    for (const double multiple : {1.0, 1.5, 2.0, 3.0, 5.0, 7.0}) {
      stops.push_back(multiple * std::pow(10, power));
    }
  }
  for (int power = 12; setting == "limit_bytes" && power <= 34; ++power) stops.push_back(std::exp2(power));
  if (!stops.empty()) stops.push_back(0);
  return stops;
}

}  // namespace

QString titleOf(std::string_view setting) {
  static const std::map<std::string_view, const char*> titles{
      {"adj_coef", QT_TR_NOOP("Adjustment coefficient")},
      {"limit_count", QT_TR_NOOP("Entries per function")},
      {"limit_size", QT_TR_NOOP("Nodes per function")},
      {"limit_bytes", QT_TR_NOOP("Memory for entries")},
      {"mode", QT_TR_NOOP("Mode")},
      {"device", QT_TR_NOOP("Device")},
      {"sample_count", QT_TR_NOOP("Samples per verdict")},
      {"frozen", QT_TR_NOOP("Freeze the verdicts")},
      {"min_instructions", QT_TR_NOOP("Fewest instructions")},
      {"eviction", QT_TR_NOOP("Evict first")},
      {"dynamic_after", QT_TR_NOOP("Values before widening")},
      {"scalars_as_inputs", QT_TR_NOOP("Widen all numbers")},
      {"backend_policy", QT_TR_NOOP("Kernels for tensors")},
      {"precision", QT_TR_NOOP("Precision")},
      {"math", QT_TR_NOOP("Rounding")},
      {"threads", QT_TR_NOOP("Threads")}};
  return titles.contains(setting) ? SettingField::tr(titles.at(setting)) : textOf(setting);
}

void offerDevices(QComboBox& list, bool withPairs) {
  QStringList pairs;
  for (const Device::Kind kind : {Device::Kind::cpu, Device::Kind::cuda, Device::Kind::ascend}) {
    const QString name = textOf(Device{kind}.name());
    list.addItem(name, name);
    if (withPairs && kind != Device::Kind::cpu) pairs << "cpu," + name;
  }
  for (const QString& pair : std::as_const(pairs)) list.addItem(pair, pair);
}

void offerDevicesOf(const Scene& scene, QComboBox& list) {
  if (!scene.recorded) return;
  for (const storage::FunctionHistory& function : scene.recorded->functions) {
    for (const storage::DeviceUse& use : function.uses) {
      if (use.device.number == 0) continue;
      if (const QString name = textOf(use.device.name()); list.findText(name) < 0) list.addItem(name, name);
    }
  }
}

SettingField::SettingField(Tuning& tuning, const SettingInfo& setting, QGridLayout& grid)
    : QObject(&grid),
      tuning_(tuning),
      setting_(setting),
      stops_(stopsFor(setting.name)),
      label_(plainLabel(titleOf(setting.name))),
      note_(quietLabel()) {
  const QString name = textOf(setting.name);
  QWidget* control = nullptr;
  if (setting.choices.empty() && name != "device") {
    control = field_ = new QLineEdit;
    field_->setAlignment(Qt::AlignRight);
    connect(field_, &QLineEdit::editingFinished, this, [this] {
      if (!field_->isModified()) return;
      field_->setModified(false);
      apply(field_->text());
    });
  } else {
    control = list_ = new QComboBox;
    for (const std::string_view choice : setting.choices) list_->addItem(textOf(choice), textOf(choice));
    if (name == "device") offerDevices(*list_, true);
    connect(list_, &QComboBox::activated, this, [this] { apply(list_->currentText()); });
  }
  control->setFixedWidth(control->fontMetrics().horizontalAdvance("least_recent") + 36);
  label_->setObjectName(name + "_label");
  label_->setBuddy(control);
  label_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  const int row = grid.rowCount();
  grid.addWidget(label_, row, 0);
  grid.addWidget(control, row, 1);
  if (!stops_.empty()) {
    buildSlider();
    grid.addWidget(slider_, row + 1, 0, 1, 2);
  }
  grid.addWidget(note_, grid.rowCount(), 0, 1, 2);
  note_->setObjectName(name + "_note");
  label_->setToolTip(
      plainTip(tr("%1: %2. The default is %3.")
                   .arg(name, textOf(setting.meaning).remove('`'), displayed(setting.format({})))));
  for (QWidget* widget : {control, static_cast<QWidget*>(slider_)}) {
    if (widget == nullptr) continue;
    widget->setObjectName(name);
    widget->setAccessibleName(label_->text());
    widget->setToolTip(label_->toolTip());
    widget->setFocusPolicy(Qt::StrongFocus);
    widget->installEventFilter(this);
  }
}

void SettingField::buildSlider() {
  slider_ = new QSlider(Qt::Horizontal);
  slider_->setRange(0, static_cast<int>(stops_.size()) - 1);
  slider_->setPageStep(4);
  const auto chosen = [this] { return QString::number(stops_[slider_->value()], 'g', 15); };
  connect(slider_, &QSlider::sliderPressed, this, [this] {
    static int gestures = 0;
    gesture_ = ++gestures;
  });
  connect(slider_, &QSlider::valueChanged, this, [this, chosen] {
    field_->setText(displayed(chosen().toStdString()));
    // A running program would evict at every limit that the drag passes.
    if (!slider_->isSliderDown() || !tuning_.workspace().isLive()) {
      apply(chosen(), slider_->isSliderDown() ? gesture_ : 0);
    }
    hasMoved_ = slider_->isSliderDown();
  });
  connect(slider_, &QSlider::sliderReleased, this, [this, chosen] {
    if (std::exchange(hasMoved_, false)) apply(chosen(), gesture_);
  });
}

bool SettingField::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::ShortcutOverride && watched == field_ && !field_->isModified()) {
    // Once a value is applied, undo is the window's and not the field's.
    const auto* key = static_cast<QKeyEvent*>(event);
    return key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo);
  }
  // Scrolling the panel must not change what passes under the pointer.
  if (event->type() != QEvent::Wheel || static_cast<QWidget*>(watched)->hasFocus()) return false;
  event->ignore();
  return true;
}

QString SettingField::displayed(const std::string& value) const {
  if (setting_.name.starts_with("limit_") && value == "0") return tr("No limit");
  if (setting_.name != "limit_bytes") return textOf(value);
  const std::string rounded = format_bytes(parse_bytes(value));
  return textOf(parse_bytes(rounded) == parse_bytes(value) ? rounded : value);
}

void SettingField::apply(const QString& value, int gesture) {
  error_.clear();
  const Assignment before = tuning_.present(setting_.name);
  const bool liftsLimit = value.trimmed().compare(displayed("0"), Qt::CaseInsensitive) == 0;
  try {
    const Assignment after = Assignment::checked(before.name, liftsLimit ? "0" : value.toStdString(),
                                                 before.function, before.device);
    if (after != before) tuning_.set({after}, gesture);
  } catch (const UserError& problem) {
    error_ = QString::fromUtf8(problem.what());
  }
  follow();
}

void SettingField::follow() {
  const Assignment present = tuning_.present(setting_.name);
  isChanged_ = present.value != setting_.format({});
  QFont font = label_->font();
  font.setBold(isChanged_);
  label_->setFont(font);
  label_->setText((isChanged_ ? "• " : "") + titleOf(setting_.name));
  QString note = error_;
  if (const std::optional<Assignment> own = tuning_.exceptionTo(present); own && note.isEmpty()) {
    note = tr("%1 has its own: %2")
               .arg(textOf(tuning_.workspace().scene().selected()->stats.name), displayed(own->value));
  }
  note_->setText(note);
  note_->setVisible(!note.isEmpty());
  if (setting_.name == "device") offerDevicesOf(tuning_.workspace().scene(), *list_);
  if (list_ != nullptr) {
    if (list_->findText(textOf(present.value)) < 0) list_->addItem(textOf(present.value));
    list_->setCurrentText(textOf(present.value));
    return;
  }
  if (slider_ != nullptr && slider_->isSliderDown()) return;
  if (!field_->isModified() && field_->text() != displayed(present.value)) {
    field_->setText(displayed(present.value));
  }
  if (slider_ == nullptr) return;
  const double value = textOf(present.value).toDouble();
  const bool isLimit = stops_.back() == 0;
  const auto nearest = isLimit && value == 0
                           ? stops_.end() - 1
                           : std::min_element(stops_.begin(), stops_.end() - (isLimit ? 1 : 0),
                                              [&](double left, double right) {
                                                return std::abs(left - value) < std::abs(right - value);
                                              });
  const QSignalBlocker quiet(slider_);
  slider_->setValue(static_cast<int>(nearest - stops_.begin()));
}

}  // namespace jitscope::views
