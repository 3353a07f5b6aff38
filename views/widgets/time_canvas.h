#pragma once

#include <QAbstractScrollArea>

#include "views/models/workspace.h"
#include "views/widgets/lane_painter.h"
#include "views/widgets/picture.h"

namespace jitscope::views {

struct Move;

/// Lanes along the shared time range. While new ones are made, it moves the old ones with the range.
class TimeCanvas : public QAbstractScrollArea, public PaintedPicture {
  Q_OBJECT

 public:
  TimeCanvas(Workspace& workspace, const char* name, const QString& title, std::vector<LegendItem> legend);

  void present(std::vector<Lane> lanes, bool arePredicted);
  [[nodiscard]] const std::vector<Lane>& lanes() const { return lanes_; }
  /// How many pixels the range has.
  [[nodiscard]] int columns() const;
  /// In the viewport.
  [[nodiscard]] QPoint positionOf(size_t lane, int64_t timeNs) const;

 signals:
  void widthChanged();

 protected:
  [[nodiscard]] QSize wholeSize() const override;
  void paintWhole(QPainter& painter) override;

  bool viewportEvent(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  enum class Gesture : uint8_t { none, click, pan, scrub, select };

  void layOut();
  void selectNeighbour(int step);
  void paint(QPainter& painter, QSize size, int scrolled) const;
  void move(const Move& step, double x);
  [[nodiscard]] LanePainter scale() const;
  [[nodiscard]] int bandHeight() const;
  [[nodiscard]] QRectF rowOf(size_t lane, int scrolled) const;
  [[nodiscard]] Lane::Detail detailAt(QPoint position) const;

  Workspace& workspace_;
  std::vector<LegendItem> legend_;
  std::vector<Lane> lanes_;
  /// Of each lane, and the foot of the last.
  std::vector<int> tops_{0};
  bool arePredicted_ = false;
  Gesture gesture_ = Gesture::none;
  QPoint pressed_;
  QPoint dragged_;
};

}  // namespace jitscope::views
