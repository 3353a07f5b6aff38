#pragma once

#include <QObject>
#include <QString>
#include <QThreadPool>
#include <QTimer>

#include "views/models/session_snapshot.h"

namespace jitscope::views {

/// Follows a session file for as long as it is being recorded. All file work happens off the GUI thread.
class SessionFollower : public QObject {
  Q_OBJECT

 public:
  explicit SessionFollower(QObject* parent = nullptr);
  ~SessionFollower() override;

  /// With `mayAppearLater`, a missing file is waited for instead of reported.
  void open(const QString& path, bool mayAppearLater);
  /// Reads once more, and waits no longer for a file that never appeared.
  void stopWaiting();
  void select(FunctionId function);
  /// Hands the value to the recording program.
  void send(const Assignment& assignment);

  [[nodiscard]] const QString& path() const { return path_; }

 signals:
  void updated(const jitscope::views::SessionSnapshot& snapshot);
  void readFailed(const QString& message);
  void sendFailed(const QString& message);

 private:
  struct Reading;

  void requestReading();
  void accept(const Reading& reading);

  QString path_;
  bool isWaitingForFile_ = false;
  FunctionId selected_ = 0;
  int64_t chunkCursor_ = 0;
  /// Changes with the file or the selection, so that a reading begun before is thrown away.
  uint64_t generation_ = 0;
  bool isReading_ = false;
  bool wantsAnotherReading_ = false;
  QTimer timer_;
  QThreadPool reader_;
  /// One thread, so that commands arrive in the order sent.
  QThreadPool sender_;
};

}  // namespace jitscope::views
