#pragma once

#include <QFontMetrics>
#include <QPalette>

#include "views/widgets/plot_scale.h"

class QWidget;

namespace jitscope::views {

/// A plot laid out in a widget: the title and the legend above, so that neither covers data, and the axes.
class PlotPainter {
 public:
  /// `zoom` is a range of x that people chose. The plot must outlive this.
  PlotPainter(const Plot& plot, const QWidget& widget, const std::optional<std::pair<double, double>>& zoom);

  void paint(QPainter& painter) const;

  /// Between the axes.
  QRect area;
  PlotScale x;
  PlotScale y;

 private:
  [[nodiscard]] QPointF pixelOf(Point point) const { return {x.pixelOf(point.x), y.pixelOf(point.y)}; }
  [[nodiscard]] QRectF cellAt(Point centre) const;
  void paintHeading(QPainter& painter) const;
  void paintAxes(QPainter& painter) const;
  void paintSeries(QPainter& painter, const Plot::Series& series) const;
  void paintMarkers(QPainter& painter) const;
  void paintHeat(QPainter& painter) const;

  const Plot& plot_;
  QRect whole_;
  QPalette palette_;
  QFont font_;
  QFontMetrics metrics_;
  /// Those that have points.
  std::vector<const Plot::Series*> series_;
  std::vector<QPoint> legendPlaces_;
  std::vector<PlotScale::Tick> xTicks_;
  std::vector<PlotScale::Tick> yTicks_;
};

}  // namespace jitscope::views
