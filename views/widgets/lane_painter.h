#pragma once

#include <QRectF>

#include "views/widgets/lanes.h"

class QPainter;

namespace jitscope::views {

/// Maps times to pixels, and paints what lies along time.
struct LanePainter {
  storage::Interval view;
  double left = 0;
  double width = 1;
  bool isPredicted = false;

  [[nodiscard]] double xOf(int64_t timeNs) const;
  [[nodiscard]] double timeAt(double x) const;
  /// At least a pixel wide. `row` is the lane's whole rectangle.
  [[nodiscard]] QRectF rectOf(const Lane::Bar& bar, const QRectF& row) const;

  void paintLane(QPainter& painter, const Lane& lane, const QRectF& row) const;
  /// Its lines run down to `bottom`.
  void paintRuler(QPainter& painter, const QRectF& row, double bottom) const;
  void paintLegend(QPainter& painter, const std::vector<LegendItem>& legend, const QRectF& row) const;
  void paintBar(QPainter& painter, const Lane::Bar& bar, const QRectF& box) const;
};

}  // namespace jitscope::views
