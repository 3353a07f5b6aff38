#pragma once

#include <QToolBar>

#include "views/models/player.h"

class QLabel;
class QSlider;

namespace jitscope::views {

/// Plays a session. Its actions have shortcuts, and suit a menu too.
class ReplayBar : public QToolBar {
  Q_OBJECT

 public:
  explicit ReplayBar(Workspace& workspace);

  [[nodiscard]] const QList<QAction*>& commands() const { return commands_; }

 signals:
  void said(const QString& news);

 private:
  void follow();

  Workspace& workspace_;
  Player player_{workspace_};
  QList<QAction*> commands_;
  QAction* play_ = nullptr;
  QSlider* scrubber_;
  QLabel* time_;
};

}  // namespace jitscope::views
