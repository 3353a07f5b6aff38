#pragma once

#include <QWidget>

#include "storage/analysis/time_use.h"

namespace jitscope::views {

/// Time by kind, as one bar with a legend that has the figures.
class BreakdownBar : public QWidget {
  Q_OBJECT

 public:
  BreakdownBar();

  void present(const storage::KindTimes& times);
  [[nodiscard]] const storage::KindTimes& times() const { return times_; }

  [[nodiscard]] bool hasHeightForWidth() const override { return true; }
  [[nodiscard]] int heightForWidth(int width) const override;

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  struct Label {
    TimeKind kind;
    QString text;
    QRect box;
  };

  /// The largest first. They wrap.
  [[nodiscard]] std::vector<Label> legendFor(int width) const;

  storage::KindTimes times_;
};

}  // namespace jitscope::views
