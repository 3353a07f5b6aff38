#include "views/widgets/lane_painter.h"

#include <QGuiApplication>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

constexpr double markRadius = 4;

void paintLabel(QPainter& painter, const Lane& lane, const QRectF& box) {
  const QFontMetrics metrics = painter.fontMetrics();
  const auto fitted = [&](const QString& text) {
    return metrics.elidedText(text, Qt::ElideMiddle, static_cast<int>(box.width()));
  };
  const bool hasNote = !lane.note.isEmpty() && box.height() >= 2 * metrics.height();
  const double offset = hasNote ? metrics.height() / 2.0 : 0;
  painter.setPen(QGuiApplication::palette().text().color());
  painter.drawText(box.translated(0, -offset), Qt::AlignVCenter | Qt::TextSingleLine, fitted(lane.label));
  painter.setPen(quietColour());
  if (hasNote) {
    painter.drawText(box.translated(0, offset), Qt::AlignVCenter | Qt::TextSingleLine, fitted(lane.note));
  }
}

}  // namespace

double LanePainter::xOf(int64_t timeNs) const {
  const double share = (static_cast<double>(timeNs) - static_cast<double>(view.begin_ns)) /
                       static_cast<double>(view.end_ns - view.begin_ns);
  return left + std::clamp(share * width, -20.0, width + 20);
}

double LanePainter::timeAt(double x) const {
  return static_cast<double>(view.begin_ns) +
         (x - left) / width * static_cast<double>(view.end_ns - view.begin_ns);
}

QRectF LanePainter::rectOf(const Lane::Bar& bar, const QRectF& row) const {
  const double from = std::round(xOf(bar.beginNs));
  const double inner = row.height() - 4;
  const double top = std::round(row.bottom() - 2 - inner * bar.high);
  return {from, top, std::max(1.0, std::round(xOf(bar.endNs)) - from),
          std::max(1.0, std::round(row.bottom() - 2 - inner * bar.low) - top)};
}

void LanePainter::paintBar(QPainter& painter, const Lane::Bar& bar, const QRectF& box) const {
  using Style = Lane::Bar::Style;
  const QColor colour = colourOf(bar.meaning);
  if (bar.style == Style::dashed_top) {
    painter.setPen(QPen(colour, 1, Qt::DashLine));
    painter.drawLine(box.topLeft(), box.topRight());
    return;
  }
  if (bar.style == Style::underline) {
    painter.fillRect(QRectF(box.left(), box.bottom(), box.width(), 2), colour);
    return;
  }
  painter.fillRect(box, bar.style == Style::solid ? colour : withAlpha(colour, 75));
  if (bar.style == Style::outlined) {
    painter.setPen(colour);
    painter.drawRect(box.adjusted(0, 0, -1, -1));
  }
  const QRectF inside = box.intersected({left, box.top(), width, box.height()}).adjusted(4, 0, -2, 0);
  if (bar.text.isEmpty() || inside.width() < 20) return;
  painter.setPen(bar.style != Style::solid ? QGuiApplication::palette().text().color()
                                           : QColor(qGray(colour.rgb()) > 125 ? Qt::black : Qt::white));
  painter.drawText(
      inside, Qt::AlignVCenter | Qt::TextSingleLine,
      painter.fontMetrics().elidedText(bar.text, Qt::ElideRight, static_cast<int>(inside.width())));
}

void LanePainter::paintLane(QPainter& painter, const Lane& lane, const QRectF& row) const {
  const QPalette palette = QGuiApplication::palette();
  if (lane.isSelected) painter.fillRect(row, withAlpha(palette.highlight().color(), 110));
  if (lane.startsGroup) painter.fillRect(QRectF(row.topLeft(), QSizeF(row.width(), 1)), ruleColour());
  paintLabel(painter, lane, {row.left() + 8, row.top(), left - 16, row.height()});
  painter.save();
  const QRectF area(left, row.top(), width, row.height());
  painter.setClipRect(area, Qt::IntersectClip);
  for (const Lane::Bar& bar : lane.bars) paintBar(painter, bar, rectOf(bar, row));
  if (isPredicted && !lane.bars.empty()) {
    painter.fillRect(area, QBrush(withAlpha(palette.base().color(), 170), Qt::BDiagPattern));
  }
  painter.restore();
  for (size_t position = 0; position < lane.marks.size(); ++position) {
    const Lane::Mark& mark = lane.marks[position];
    if (!view.touches(mark.timeNs, mark.timeNs + 1)) continue;
    const QPointF centre(xOf(mark.timeNs), row.center().y());
    const auto isNear = [&](size_t other) {
      return other < lane.marks.size() &&
             std::abs(xOf(lane.marks[other].timeNs) - centre.x()) < 2 * markRadius;
    };
    if (isNear(position - 1) && isNear(position + 1)) {
      // Crowded shapes would be a smear. Evictions stand higher, so that colour is not all that tells them
      // apart.
      const double top = centre.y() - (mark.meaning == Meaning::eviction ? 2 * markRadius : 0);
      painter.fillRect(QRectF(std::round(centre.x()), std::round(top), 1, 2 * markRadius),
                       colourOf(mark.meaning));
    } else {
      paintMark(painter, mark.meaning, centre, markRadius);
    }
  }
}

void LanePainter::paintRuler(QPainter& painter, const QRectF& row, double bottom) const {
  const double roughNs = static_cast<double>(view.end_ns - view.begin_ns) * 120 / std::max(120.0, width);
  auto stepNs = static_cast<int64_t>(std::pow(10, std::floor(std::log10(std::max(1.0, roughNs)))));
  for (const int multiple : {1, 2, 5, 10}) {
    if (multiple < 10 && static_cast<double>(stepNs * multiple) < roughNs * 0.8) continue;
    stepNs *= multiple;
    break;
  }
  for (int64_t timeNs = (view.begin_ns + stepNs - 1) / stepNs * stepNs; timeNs <= view.end_ns;
       timeNs += stepNs) {
    const double x = std::round(xOf(timeNs));
    painter.fillRect(QRectF(x, row.top() + 3, 1, bottom - row.top() - 3), withAlpha(ruleColour(), 150));
    const QString text = momentText(static_cast<double>(timeNs), static_cast<double>(stepNs));
    painter.setPen(quietColour());
    if (x + 4 + painter.fontMetrics().horizontalAdvance(text) < row.right()) {
      painter.drawText(row.adjusted(x + 4, 0, 0, 0), Qt::AlignVCenter, text);
    }
  }
  painter.drawText(row.adjusted(8, 0, 0, 0), Qt::AlignVCenter,
                   QObject::tr("%1 shown").arg(durationText(view.end_ns - view.begin_ns)));
}

void LanePainter::paintLegend(QPainter& painter, const std::vector<LegendItem>& legend,
                              const QRectF& row) const {
  double x = row.left() + 8;
  for (const LegendItem& item : legend) {
    if (item.bar) {
      const bool isLine = item.bar == Lane::Bar::Style::dashed_top;
      paintBar(painter, {.meaning = item.meaning, .style = *item.bar},
               QRectF(x, std::round(row.center().y()) - (isLine ? 0 : 5), 14, 10));
    } else {
      paintMark(painter, item.meaning, {x + 8, row.center().y()}, markRadius);
    }
    painter.setPen(QGuiApplication::palette().text().color());
    painter.drawText(row.adjusted(x + 19, 0, 0, 0), Qt::AlignVCenter, item.text);
    x += 35 + painter.fontMetrics().horizontalAdvance(item.text);
  }
  painter.setPen(quietColour());
  if (isPredicted) {
    painter.drawText(row.adjusted(x, 0, 0, 0), Qt::AlignVCenter,
                     QObject::tr("Hatched: all of this is predicted"));
  }
}

}  // namespace jitscope::views
