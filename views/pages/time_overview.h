#pragma once

#include <QWidget>

#include "storage/analysis/time_use.h"
#include "views/models/rows_model.h"
#include "views/models/workspace.h"

class QLabel;

namespace jitscope::views {

class BreakdownBar;
class ElidedLabel;
class Table;

/// The top of the Summary: whether jitscope cost time, where the time went, and the hottest lines.
class TimeOverview : public QWidget {
  Q_OBJECT

 public:
  struct Sheets {
    QString slowdown;
    QString note;
    storage::KindTimes times;
    std::vector<Row> lines;
  };

  explicit TimeOverview(Workspace& workspace);

  /// On any thread.
  static Sheets sheetsFor(const Scene& scene);
  void present(const Scene& scene, Sheets sheets);

 private:
  QLabel* slowdown_;
  ElidedLabel* note_;
  BreakdownBar* bar_;
  Table* lines_;
};

}  // namespace jitscope::views
