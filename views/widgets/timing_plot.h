#pragma once

#include <QWidget>
#include <array>

#include "views/models/session_snapshot.h"

class QCPAbstractItem;
class QCPGraph;
class QCPItemText;
class QCustomPlot;

namespace jitscope::views {

/// The selected function's calls over the run, with the verdict's margin and every change of a setting.
class TimingPlot : public QWidget {
  Q_OBJECT

 public:
  explicit TimingPlot(QWidget* parent = nullptr);

  void present(const SessionSnapshot& snapshot);
  [[nodiscard]] int pointCount(Side side) const;

 private:
  void addPoints(const std::vector<storage::TimingPoint>& points);
  void drawVerdict(const SessionSnapshot& snapshot, double endSeconds);
  void drawSettingChanges(const SessionSnapshot& snapshot);
  void fitView();

  QCustomPlot* plot_;
  std::array<QCPGraph*, 2> calls_{};
  QCPGraph* margin_;
  QCPGraph* eagerMedian_;
  QCPItemText* placeholder_;
  std::vector<QCPAbstractItem*> markers_;
  FunctionId shown_ = 0;
  double endSeconds_ = 1;
  /// Off once someone zooms or drags; a double click turns it on again.
  bool followsData_ = true;
};

}  // namespace jitscope::views
