#include "views/pages/settings_panel.h"

#include <QComboBox>
#include <QGridLayout>
#include <QScrollBar>

#include "views/models/presentation.h"
#include "views/pages/setting_field.h"
#include "views/widgets/labels.h"

namespace jitscope::views {

SettingsPanel::SettingsPanel(Tuning& tuning)
    : tuning_(tuning),
      scope_(namedCombo(tr("The functions that a change is for"), "scope", 8)),
      device_(namedCombo(tr("The device that a change is for"), "device_scope", 8)) {
  setWindowTitle(tr("Settings"));
  setAccessibleName(tr("Settings"));
  setFrameShape(NoFrame);

  setWidgetResizable(true);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  auto* sheet = new QWidget;
  auto* grid = new QGridLayout(sheet);
  grid->setContentsMargins(6, 6, 6, 6);
  grid->setVerticalSpacing(3);
  grid->setColumnStretch(0, 1);
  device_->addItem(tr("All devices"), QString());
  offerDevices(*device_, false);
  grid->addWidget(scope_, 0, 0);
  grid->addWidget(device_, 0, 1);
  for (const bool withSliders : {true, false}) {
    grid->setRowMinimumHeight(grid->rowCount(), 4);
    for (const SettingInfo& setting : setting_table()) {
      if (SettingField::hasSlider(setting) == withSliders) {
        fields_.push_back(new SettingField(tuning, setting, *grid));
      }
    }
  }
  grid->setRowStretch(grid->rowCount(), 1);
  setWidget(sheet);
  setFocusProxy(scope_);
  for (const QComboBox* combo : {scope_, device_}) {
    connect(combo, &QComboBox::activated, this, [this] {
      tuning_.setScope(scope_->currentData().toBool(), device_->currentData().toString().toStdString());
    });
  }
  connect(&tuning, &Tuning::changed, this, &SettingsPanel::follow);
  connect(&tuning.workspace(), &Workspace::changed, this, &SettingsPanel::follow);
  follow();
}

QSize SettingsPanel::minimumSizeHint() const {
  return {fontMetrics().horizontalAdvance("scalars_as_inputs least_recent") + 54 +
              verticalScrollBar()->sizeHint().width(),
          100};
}

void SettingsPanel::follow() {
  const Scene& scene = tuning_.workspace().scene();
  widget()->setEnabled(scene.recorded != nullptr);
  QList<std::pair<QString, QVariant>> scopes{{tr("All functions"), false}};
  if (const storage::FunctionHistory* function = scene.selected()) {
    scopes.append({tr("%1 only").arg(textOf(function->stats.name)), true});
  }
  fillCombo(*scope_, scopes, tuning_.isForOneFunction());
  offerDevicesOf(scene, *device_);
  for (SettingField* field : fields_) field->follow();
}

}  // namespace jitscope::views
