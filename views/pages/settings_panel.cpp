#include "views/pages/settings_panel.h"

#include <QComboBox>
#include <QGridLayout>
#include <QScrollBar>

#include <QToolButton>
#include <array>
#include <functional>
#include "views/models/presentation.h"
#include "views/pages/setting_field.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

constexpr std::array<std::string_view, 6> mainSettings{"adj_coef",    "limit_count", "limit_size",
                                                       "limit_bytes", "mode",        "device"};

}  // namespace

SettingsPanel::SettingsPanel(Tuning& tuning)
    : tuning_(tuning),
      scope_(namedCombo(tr("The functions that a change is for"), "scope", 8)),
      device_(namedCombo(tr("The device that a change is for"), "device_scope", 8)),
      more_(new QToolButton) {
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
  grid->setRowMinimumHeight(grid->rowCount(), 4);
  for (const std::string_view name : mainSettings) {
    fields_.push_back(new SettingField(tuning, setting_named(name), *grid));
  }
  auto* folded = new QWidget;
  auto* foldedGrid = new QGridLayout(folded);
  foldedGrid->setContentsMargins({});
  foldedGrid->setVerticalSpacing(3);
  foldedGrid->setColumnStretch(0, 1);
  for (const SettingInfo& setting : setting_table()) {
    if (std::ranges::count(mainSettings, setting.name) == 0) {
      fields_.push_back(new SettingField(tuning, setting, *foldedGrid));
    }
  }
  more_->setObjectName("more_settings");
  more_->setCheckable(true);
  more_->setAutoRaise(true);
  more_->setFocusPolicy(Qt::StrongFocus);
  more_->setArrowType(Qt::RightArrow);
  more_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  connect(more_, &QToolButton::toggled, folded, [this, folded](bool isOpen) {
    folded->setVisible(isOpen);
    more_->setArrowType(isOpen ? Qt::DownArrow : Qt::RightArrow);
  });
  grid->setRowMinimumHeight(grid->rowCount(), 6);
  grid->addWidget(more_, grid->rowCount(), 0, 1, 2);
  grid->addWidget(folded, grid->rowCount(), 0, 1, 2);
  folded->hide();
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
  return {fontMetrics().horizontalAdvance("• Adjustment coefficient least_recent") + 72 +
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
  const auto changed = std::count_if(fields_.begin() + mainSettings.size(), fields_.end(),
                                     std::mem_fn(&SettingField::isChanged));
  more_->setText(changed == 0 ? tr("More settings") : tr("More settings • %1 changed").arg(changed));
}

}  // namespace jitscope::views
