#pragma once

#include <QAbstractScrollArea>

#include "views/analysis/flame.h"
#include "views/models/workspace.h"
#include "views/widgets/picture.h"

namespace jitscope::views {

/// Draws a Flame, with its root at the top. A click zooms to a frame, and a double click shows its line.
class FlameGraph : public QAbstractScrollArea, public PaintedPicture {
  Q_OBJECT

 public:
  FlameGraph(Workspace& workspace, const char* name, const QString& title);

  /// The zoom and the current frame stay, as far as it still has them. `advice` stands for an empty one.
  void present(Flame flame, const QString& advice);
  [[nodiscard]] const Flame& flame() const { return flame_; }
  /// Dims the frames that do not have it in their name, arrays or file.
  void search(const QString& text);
  /// Of the time, in frames that the search finds and all beneath them.
  [[nodiscard]] double foundShare() const;
  void zoomTo(uint32_t node);
  /// In the viewport. Empty if it is not drawn.
  [[nodiscard]] QRectF boxOf(uint32_t node) const;

 protected:
  [[nodiscard]] QSize wholeSize() const override;
  void paintWhole(QPainter& painter) override { paint(painter, 0); }

  bool viewportEvent(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  struct Box {
    uint32_t node;
    QRectF area;
  };

  void layOut();
  void paint(QPainter& painter, int scrolled) const;
  void paintBox(QPainter& painter, const Box& box) const;
  void makeCurrent(uint32_t node);
  [[nodiscard]] int rowHeight() const { return fontMetrics().height() + 8; }
  [[nodiscard]] std::optional<uint32_t> nodeAt(QPoint position) const;
  [[nodiscard]] bool isFound(const Flame::Node& node) const;
  [[nodiscard]] QString textFor(const Flame::Node& node, double width) const;
  [[nodiscard]] QString tipFor(const Flame::Node& node) const;
  [[nodiscard]] Target targetFor(uint32_t node) const;

  Workspace& workspace_;
  Flame flame_;
  QString advice_;
  QString search_;
  uint32_t zoomed_ = 0;
  uint32_t current_ = 0;
  /// Those that are wide enough to be seen, as if nothing were scrolled.
  std::vector<Box> boxes_;
};

}  // namespace jitscope::views
