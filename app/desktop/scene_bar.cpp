#include "app/desktop/scene_bar.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QLayout>

#include "views/models/presentation.h"
#include "views/widgets/labels.h"

namespace jitscope::desktop {

SceneBar::SceneBar(views::Tuning& tuning, const QList<QAction*>& leading, QAction* wholeRun)
    : QToolBar(tr("Toolbar")),
      tuning_(tuning),
      functions_(views::namedCombo(tr("The selected function"), "function", 20)),
      source_(views::namedCombo(tr("What the views show"), "shown_history", 9)),
      note_(new views::ElidedLabel("scene_note")) {
  views::Workspace& workspace = tuning.workspace();
  setObjectName("toolbar");
  setMovable(false);
  setIconSize({16, 16});
  setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  layout()->setSpacing(4);
  addActions(leading);
  addSeparator();
  addWidget(functions_);
  addAction(wholeRun);
  addSeparator();
  source_->addItems({tr("Predicted"), tr("Recorded")});
  sourceSlot_ = addWidget(source_);
  note_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  note_->setMinimumWidth(1);
  addWidget(note_);
  for (QAction* action : actions()) {
    if (!action->objectName().isEmpty()) widgetForAction(action)->setObjectName(action->objectName());
  }
  connect(functions_, &QComboBox::activated, this,
          [this, &workspace] { workspace.select(functions_->currentData().toUInt()); });
  connect(source_, &QComboBox::activated, this,
          [&workspace](int item) { workspace.showPrediction(item == 0); });
  connect(&workspace, &views::Workspace::changed, this, &SceneBar::follow);
  connect(&tuning, &views::Tuning::changed, this, &SceneBar::follow);
  follow();
}

void SceneBar::chooseFunction() {
  functions_->setFocus();
  functions_->showPopup();
}

void SceneBar::follow() {
  const views::Workspace& workspace = tuning_.workspace();
  const views::Scene& scene = workspace.scene();
  if (!functions_->view()->isVisible()) {
    if (std::exchange(listed_, scene.recorded) != scene.recorded) {
      QList<std::pair<QString, QVariant>> items;
      for (size_t position = 0; listed_ && position < listed_->functions.size(); ++position) {
        const storage::FunctionHistory& function = listed_->functions[position];
        items.append({views::textOf(function.full_name()).remove("__main__."), function.id});
      }
      // By name, so that a live list stays still and typing finds one.
      std::ranges::sort(items, {},
                        [](const auto& item) { return std::pair(item.first, item.second.toUInt()); });
      views::fillCombo(*functions_, items, scene.function);
    }
    functions_->setCurrentIndex(functions_->findData(scene.function));
  }
  functions_->setEnabled(functions_->count() > 0);

  const bool isPredicted = scene.history && scene.history->is_predicted;
  sourceSlot_->setVisible(workspace.prediction() != nullptr);
  source_->setCurrentIndex(isPredicted ? 0 : 1);
  QFont font = note_->font();
  font.setItalic(isPredicted);
  font.setBold(isPredicted);
  note_->setFont(font);
  if (workspace.isLive()) {
    note_->present(tr("Live: a change of the settings acts on the program"));
  } else if (isPredicted && tuning_.verification() != nullptr) {
    note_->present(tr("Verified: %1, against Python's %2. The views show the prediction")
                       .arg(views::durationText(tuning_.verification()->jitscopeNs),
                            views::durationText(tuning_.verification()->pythonNs)));
  } else if (isPredicted) {
    note_->present(tr("Not measured: replayed under %1").arg(tuning_.describeVariation()));
  } else {
    const bool differs = workspace.prediction() != nullptr || tuning_.isPredictionStale();
    note_->present(differs ? tr("As it was measured, not under the settings shown") : QString());
  }
}

}  // namespace jitscope::desktop
