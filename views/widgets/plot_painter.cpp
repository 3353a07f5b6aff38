#include "views/widgets/plot_painter.h"

#include <QPainter>
#include <QWidget>
#include <algorithm>
#include <cmath>

#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

using Style = Plot::Series::Style;

constexpr int plotInset = 10;
constexpr int tickGap = 5;
constexpr int swatchWidth = 18;

QPen seriesPen(const Plot::Series& series) {
  // The second of two runs is an outline over the first, since both are grey.
  if (series.style == Style::bars && series.meaning == Meaning::setting) return {colourOf(series.meaning), 2};
  return {colourOf(series.meaning), series.style == Style::bars ? 1 : 1.6,
          series.isPredicted ? Qt::DashLine : Qt::SolidLine};
}

QBrush barBrush(const Plot::Series& series) {
  if (series.meaning == Meaning::setting) return Qt::NoBrush;
  const QColor colour = colourOf(series.meaning);
  return series.isPredicted ? QBrush(colour, Qt::BDiagPattern) : QBrush(withAlpha(colour, 110));
}

bool hasDots(const Plot::Series& series) {
  return series.style == Style::dotted_line || (series.style == Style::line && series.points.size() == 1);
}

/// A predicted one is hollow.
void paintDot(QPainter& painter, const Plot::Series& series, QPointF centre, const QColor& background) {
  constexpr double radius = 3.5;
  const QColor colour = colourOf(series.meaning);
  const QRectF box(centre - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius));
  painter.setPen(colour);
  painter.setBrush(series.isPredicted ? background : colour);
  if (series.meaning == Meaning::eager) {
    painter.drawRect(box);
  } else if (series.meaning == Meaning::setting) {
    painter.drawPolygon(QPolygonF({{0, -radius}, {radius, 0}, {0, radius}, {-radius, 0}}).translated(centre));
  } else {
    painter.drawEllipse(box);
  }
}

}  // namespace

PlotPainter::PlotPainter(const Plot& plot, const QWidget& widget,
                         const std::optional<std::pair<double, double>>& zoom)
    : x(PlotScale::fitting(plot, Qt::Horizontal)),
      y(PlotScale::fitting(plot, Qt::Vertical)),
      plot_(plot),
      whole_(widget.rect()),
      palette_(widget.palette()),
      font_(widget.font()),
      metrics_(font_) {
  if (zoom) std::tie(x.lower, x.upper) = *zoom;
  const int line = metrics_.height();
  QPoint place(plotInset, line + 8);
  for (const Plot::Series& series : plot.series) {
    if (series.points.empty()) continue;
    const int width = swatchWidth + tickGap + metrics_.horizontalAdvance(series.shownName());
    if (place.x() > plotInset && place.x() + width > whole_.right()) place = {plotInset, place.y() + line};
    series_.push_back(&series);
    legendPlaces_.push_back(place);
    place.rx() += width + 14;
  }

  xTicks_ = x.ticks(plot.x, whole_.width() / 100);
  yTicks_ = y.ticks(plot.y, whole_.height() / 60);
  int labelWidth = 0;
  for (const PlotScale::Tick& tick : yTicks_) {
    labelWidth = std::max(labelWidth, metrics_.horizontalAdvance(tick.label));
  }
  area = whole_.marginsRemoved({labelWidth + 2 * tickGap + (plot.y.title.isEmpty() ? 0 : line),
                                place.y() + (series_.empty() ? 0 : line) + tickGap, 16,
                                line + 8 + (plot.x.title.isEmpty() ? 0 : line + 2)});
  area.setSize(area.size().expandedTo({2, 2}));
  x.from = area.left();
  x.to = area.right();
  y.from = area.bottom();
  y.to = area.top();
}

void PlotPainter::paint(QPainter& painter) const {
  painter.save();
  painter.fillRect(whole_, palette_.base());
  paintHeading(painter);
  if (series_.empty() && plot_.heat.empty()) {
    painter.setPen(quietColour());
    painter.drawText(whole_.adjusted(plotInset, 0, -plotInset, 0), Qt::AlignCenter | Qt::TextWordWrap,
                     plot_.advice);
  } else {
    paintAxes(painter);
    painter.setClipRect(area);
    for (const Plot::Series* series : series_) paintSeries(painter, *series);
    painter.setRenderHint(QPainter::Antialiasing, false);
    paintMarkers(painter);
    paintHeat(painter);
  }
  painter.restore();
}

void PlotPainter::paintHeading(QPainter& painter) const {
  QFont bold = font_;
  bold.setBold(true);
  painter.setFont(bold);
  painter.setPen(palette_.text().color());
  painter.drawText(
      QPoint(plotInset, 6 + metrics_.ascent()),
      QFontMetrics(bold).elidedText(plot_.title, Qt::ElideRight, whole_.width() - 2 * plotInset));
  painter.setFont(font_);
  painter.setRenderHint(QPainter::Antialiasing);
  for (size_t each = 0; each < series_.size(); ++each) {
    const Plot::Series& series = *series_[each];
    const QPointF start = legendPlaces_[each] + QPointF(0, std::floor(metrics_.height() / 2.0) + 0.5);
    if (series.style == Style::bars) {
      painter.fillRect(QRectF(start, QSizeF(swatchWidth, 5)), barBrush(series));
    }
    painter.setPen(seriesPen(series));
    painter.drawLine(start, start + QPointF(swatchWidth, 0));
    if (hasDots(series)) {
      paintDot(painter, series, start + QPointF(swatchWidth / 2.0, 0), palette_.base().color());
    }
    painter.setPen(palette_.text().color());
    painter.drawText(legendPlaces_[each] + QPoint(swatchWidth + tickGap, metrics_.ascent()),
                     series.shownName());
  }
  painter.setRenderHint(QPainter::Antialiasing, false);
}

void PlotPainter::paintAxes(QPainter& painter) const {
  const int line = metrics_.height();
  const auto paintGridLine = [&](const Plot::Axis& axis, double value, const QLine& across) {
    if (!plot_.heat.empty()) return;
    painter.setPen(
        QPen(value == 0 && axis.labels.isEmpty() ? quietColour() : withAlpha(ruleColour(), 130), 0));
    painter.drawLine(across);
  };
  int taken = 0;
  for (const auto& [value, label] : xTicks_) {
    const int at = qRound(x.pixelOf(value));
    paintGridLine(plot_.x, value, {at, area.top(), at, area.bottom()});
    const int width = metrics_.horizontalAdvance(label);
    const int left = std::min(at - width / 2, whole_.right() - width - 2);
    if (left < taken) continue;
    taken = left + width + tickGap;
    painter.setPen(quietColour());
    painter.drawText(left, area.bottom() + 3 + metrics_.ascent(), label);
  }
  for (const auto& [value, label] : yTicks_) {
    const int at = qRound(y.pixelOf(value));
    paintGridLine(plot_.y, value, {area.left(), at, area.right(), at});
    painter.setPen(quietColour());
    painter.drawText(QRect(0, at - line / 2, area.left() - tickGap, line), Qt::AlignRight, label);
  }
  painter.setPen(QPen(ruleColour(), 0));
  painter.drawPolyline(QPolygon({area.topLeft(), area.bottomLeft(), area.bottomRight()}));
  painter.setPen(quietColour());
  painter.drawText(QRect(area.left(), area.bottom() + line + 5, area.width(), line), Qt::AlignCenter,
                   plot_.x.title);
  painter.save();
  painter.translate(4, area.bottom());
  painter.rotate(-90);
  painter.drawText(QRect(0, 0, area.height(), line), Qt::AlignCenter | Qt::TextDontClip, plot_.y.title);
  painter.restore();
}

void PlotPainter::paintSeries(QPainter& painter, const Plot::Series& series) const {
  const bool isBars = series.style == Style::bars;
  const double floor = area.bottom() + 2;
  QPolygonF line;
  for (const Point& point : series.points) {
    QPointF at = pixelOf(point);
    if (isBars) {
      at.setY(std::min(at.y(), floor));
      line << QPointF(at.x(), line.isEmpty() ? floor : line.last().y());
    }
    line << at;
  }
  painter.setRenderHint(QPainter::Antialiasing, !isBars);
  painter.setPen(seriesPen(series));
  if (isBars) {
    painter.setBrush(barBrush(series));
    painter.drawPolygon(line << QPointF(line.last().x(), floor));
  } else if (series.isPredicted) {
    painter.drawPolyline(line);
  } else {
    // Qt takes far longer to join thousands of wide segments than to draw them one by one.
    for (qsizetype end = 1; end < line.size(); ++end) painter.drawLine(line[end - 1], line[end]);
  }
  if (!hasDots(series)) return;
  for (const QPointF& at : std::as_const(line)) paintDot(painter, series, at, palette_.base().color());
}

void PlotPainter::paintMarkers(QPainter& painter) const {
  const auto edgesOf = [&](const Plot::Marker& marker) -> std::pair<int, int> {
    return std::minmax({qRound(x.pixelOf(marker.x)), qRound(x.pixelOf(marker.until.value_or(marker.x)))});
  };
  for (const Plot::Marker& marker : plot_.markers) {
    const auto [left, right] = edgesOf(marker);
    painter.fillRect(left, area.top(), right - left, area.height(), withAlpha(colourOf(marker.meaning), 45));
    painter.setPen(QPen(withAlpha(colourOf(marker.meaning), 190), 0));
    painter.drawLine(left, area.top(), left, area.bottom());
    if (right > left) painter.drawLine(right, area.top(), right, area.bottom());
  }
  std::vector<QRect> taken;
  painter.setPen(palette_.text().color());
  for (const Plot::Marker& marker : plot_.markers) {
    if (marker.label.isEmpty() || !x.contains(marker.x)) continue;
    // On the side with more room, and below any label that it would cover.
    const auto [left, right] = edgesOf(marker);
    const QSize size = metrics_.size(0, marker.label) + QSize(8, 1);
    const bool fitsRight = right + size.width() < area.right() || right < area.center().x();
    QRect box({fitsRight ? right + 1 : left - size.width(), area.top() + 1}, size);
    while (std::ranges::any_of(taken, [&](const QRect& other) { return other.intersects(box); })) {
      box.translate(0, size.height());
    }
    if (box.top() > area.center().y()) continue;
    taken.push_back(box);
    painter.fillRect(box.adjusted(3, 0, -3, 0), palette_.base());
    painter.drawText(box, Qt::AlignCenter, marker.label);
  }
}

QRectF PlotPainter::cellAt(Point centre) const {
  return {pixelOf({centre.x - 0.5, centre.y + 0.5}), pixelOf({centre.x + 0.5, centre.y - 0.5})};
}

/// Grey, because every hue has its meaning. The slower a cell, the further it is from the background.
void PlotPainter::paintHeat(QPainter& painter) const {
  const std::vector<std::vector<double>>& heat = plot_.heat;
  double least = HUGE_VAL;
  double most = 0;
  for (const std::vector<double>& row : heat) {
    least = std::min(least, std::ranges::min(row));
    most = std::max(most, std::ranges::max(row));
  }
  QFont font = font_;
  font.setItalic(true);
  painter.setPen(palette_.text().color());
  for (size_t row = 0; row < heat.size(); ++row) {
    for (size_t column = 0; column < heat[row].size(); ++column) {
      const double share = std::log(std::max(1.0, heat[row][column]) / std::max(1.0, least)) /
                           std::max(0.2, std::log(most / std::max(1.0, least)));
      const QRect cell = cellAt({static_cast<double>(column), static_cast<double>(row)}).toRect();
      painter.fillRect(cell.adjusted(1, 1, 0, 0),
                       withAlpha(palette_.text().color(), static_cast<int>(10 + 95 * share)));
      font.setBold(heat[row][column] <= least * 1.01);
      painter.setFont(font);
      painter.drawText(cell, Qt::AlignCenter | Qt::TextDontClip, durationText(heat[row][column]));
    }
  }
  if (!plot_.ringed || heat.empty()) return;
  painter.setPen(QPen(colourOf(Meaning::setting), 2));
  painter.setBrush(Qt::NoBrush);
  painter.drawRect(cellAt(*plot_.ringed).adjusted(1, 1, -1, -1));
}

}  // namespace jitscope::views
