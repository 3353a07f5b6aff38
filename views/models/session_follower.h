#pragma once

#include <QTimer>

#include "storage/analysis/review.h"
#include "storage/read/history_reader.h"
#include "views/models/job.h"

namespace jitscope::views {

/// Reads a session off the GUI thread, a first picture before the rest, and goes on reading while it is live.
class SessionFollower : public QObject {
  Q_OBJECT

 public:
  explicit SessionFollower(QObject* parent = nullptr);

  /// With an empty path it closes the session. `mayAppearLater` suits a program that is just starting.
  void open(const QString& path, bool mayAppearLater = false);
  /// That program has ended.
  void stopWaiting();

  [[nodiscard]] const QString& path() const { return path_; }
  /// Null until something was read.
  [[nodiscard]] const storage::HistoryPtr& history() const { return history_; }
  [[nodiscard]] const std::shared_ptr<const storage::Review>& review() const { return review_; }

 signals:
  void updated();
  void foundLosses();
  void failed(const QString& message);

 private:
  void read();
  void accept(storage::HistoryPtr history);
  void findLosses();

  QString path_;
  bool isWaitingForFile_ = false;
  std::shared_ptr<storage::HistoryReader> reader_;
  storage::HistoryPtr history_;
  std::shared_ptr<const storage::Review> review_;
  int64_t nextFindingsNs_ = 0;
  Job reading_{tr("Reading the session")};
  Job finding_{tr("Looking for losses")};
  QTimer timer_;
};

}  // namespace jitscope::views
