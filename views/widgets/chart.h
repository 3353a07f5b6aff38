#pragma once

#include <QWidget>

#include "views/widgets/picture.h"
#include "views/widgets/plot.h"

class QCustomPlot;
class QRubberBand;

namespace jitscope::views {

struct Move;

/// Draws a Plot. The wheel, dragging and WASD move along x, and Home or a double click shows all.
class Chart : public QWidget, public Picture {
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
  bool save(const QString& path) override;

 signals:
  /// Dragged over, or wanted as the range. Infinite ends stand for everything.
  void spanned(double from, double to);
  /// At the nearest labels.
  void picked(int column, int row);

 protected:
  bool event(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  void draw();
  void move(const Move& step, double pivot);
  void showAll();
  /// Both in this widget's pixels, which are not the canvas's: a frame lies round it.
  [[nodiscard]] QRect plotArea() const;
  [[nodiscard]] Point valuesAt(QPoint position) const;
  [[nodiscard]] QString tipAt(QPoint position) const;

  Drag drag_;
  Plot plot_;
  QCustomPlot* canvas_;
  QRubberBand* band_;
  std::optional<std::pair<double, double>> zoom_;
  QPoint pressed_;
  QPoint dragged_;
};

}  // namespace jitscope::views
