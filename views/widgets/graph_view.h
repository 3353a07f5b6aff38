#pragma once

#include <QAbstractScrollArea>

#include "storage/read/code_reader.h"
#include "views/analysis/graph_layout.h"
#include "views/widgets/picture.h"

namespace jitscope::views {

/// A drawing of one graph, with a box around each kernel's fused operations.
class GraphView : public QAbstractScrollArea, public PaintedPicture {
  Q_OBJECT

 public:
  GraphView();

  /// With no nodes, it shows the advice.
  void present(storage::GraphPart graph, GraphLayout layout, const QString& advice);
  /// Marks its nodes, and scrolls to the first.
  void showLine(const std::string& file, int line);

 signals:
  void linePicked(const QString& file, int line);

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
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  void place();
  void zoomBy(double factor);
  void paint(QPainter& painter, const QRectF& visible) const;
  void paintBand(QPainter& painter, size_t band) const;
  void paintBandTitle(QPainter& painter, size_t band) const;
  void paintNode(QPainter& painter, size_t node) const;
  [[nodiscard]] QTransform toViewport() const;
  [[nodiscard]] const Outline::Node* nodeAt(QPoint position) const;

  storage::GraphPart graph_;
  GraphLayout layout_;
  QString advice_;
  std::vector<QRectF> nodeBoxes_;
  std::vector<QRectF> bandBoxes_;
  QRectF bounds_;
  std::pair<std::string, int> line_;
  double zoom_ = 1;
  QPoint dragged_;
};

}  // namespace jitscope::views
