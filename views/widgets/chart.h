#pragma once

#include <QWidget>

#include "views/widgets/picture.h"
#include "views/widgets/plot_painter.h"

class QRubberBand;

namespace jitscope::views {

struct Move;

/// Draws a Plot. The wheel, dragging and WASD move along x, and Home or a double click shows all.
class Chart : public QWidget, public PaintedPicture {
  Q_OBJECT

 public:
  /// What dragging does. With `share`, the chart only asks for a range, and the next plot brings it.
  enum class Drag : uint8_t { pan, select, share };

  Chart(const char* name, Drag drag);

  void present(Plot plot);
  [[nodiscard]] const Plot& plot() const { return plot_; }
  /// Where that value lies across the widget.
  [[nodiscard]] int pixelOf(double x) const;
  void resetZoom();

 signals:
  /// Dragged over, or wanted as the range. Infinite ends stand for everything.
  void spanned(double from, double to);
  /// At the nearest labels.
  void picked(int column, int row);

 protected:
  [[nodiscard]] QSize wholeSize() const override { return size(); }
  void paintWhole(QPainter& painter) override { laidOut().paint(painter); }
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  [[nodiscard]] PlotPainter laidOut() const { return {plot_, *this, zoom_}; }
  void move(const Move& step, double pivot);
  void showAll();
  [[nodiscard]] Point valuesAt(QPoint position) const;
  [[nodiscard]] QString tipAt(QPoint position) const;

  Drag drag_;
  Plot plot_;
  QRubberBand* band_;
  std::optional<std::pair<double, double>> zoom_;
  QPoint pressed_;
  QPoint dragged_;
};

}  // namespace jitscope::views
