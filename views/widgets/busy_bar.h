#pragma once

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace jitscope::views {

/// Appears when some work has taken long enough to notice, and lets people cancel it.
class BusyBar : public QWidget {
  Q_OBJECT

 public:
  explicit BusyBar(QWidget* parent);

 private:
  void look();

  QLabel* title_;
  QProgressBar* progress_;
  QTimer timer_;
};

}  // namespace jitscope::views
