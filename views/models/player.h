#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "views/models/workspace.h"

namespace jitscope::views {

/// Moves the playhead.
class Player : public QObject {
  Q_OBJECT

 public:
  explicit Player(Workspace& workspace);

  [[nodiscard]] bool isPlaying() const { return timer_.isActive(); }
  /// From the playhead, or with none from the start of the range.
  void play();
  void pause();
  /// Recorded seconds in each real one.
  void setSpeed(double speed) { speed_ = speed; }
  /// To the next or the last miss or eviction, whose entry it selects.
  void step(bool goesForward);
  void goToEnd();

 signals:
  void changed();
  /// What happened where a step ended.
  void arrived(const QString& description);

 private:
  void advance();

  Workspace& workspace_;
  QTimer timer_;
  QElapsedTimer sinceFrame_;
  double speed_ = 1;
};

}  // namespace jitscope::views
