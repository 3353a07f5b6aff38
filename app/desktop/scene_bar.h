#pragma once

#include <QToolBar>

#include "views/models/tuning.h"

class QComboBox;

namespace jitscope::views {
class ElidedLabel;
}

namespace jitscope::desktop {

/// Says what every view is showing: which function and range, and whether it is live, recorded or predicted.
class SceneBar : public QToolBar {
  Q_OBJECT

 public:
  SceneBar(views::Tuning& tuning, const QList<QAction*>& leading, QAction* wholeRun);

  void chooseFunction();

 private:
  void follow();

  views::Tuning& tuning_;
  QComboBox* functions_;
  QComboBox* source_;
  QAction* sourceSlot_ = nullptr;
  views::ElidedLabel* note_;
  /// The one whose functions are listed.
  storage::HistoryPtr listed_;
};

}  // namespace jitscope::desktop
