#include "views/models/theme.h"

#include <QGuiApplication>
#include <QPainter>
#include <QPainterPath>
#include <QPixmapCache>
#include <array>

namespace jitscope::views {

Meaning meaningOf(TimeKind kind) {
  switch (kind) {
    case TimeKind::python: return Meaning::eager;
    case TimeKind::libraries: return Meaning::library;
    case TimeKind::native: return Meaning::native;
    case TimeKind::graphs: return Meaning::graph;
    case TimeKind::imports: return Meaning::import;
    case TimeKind::jitscope: return Meaning::compile;
    default: return Meaning::neutral;
  }
}

Meaning meaningOfVerdict(Verdict verdict) {
  if (verdict == Verdict::graph || verdict == Verdict::inlined) return Meaning::graph;
  return verdict == Verdict::eager || verdict == Verdict::not_compiled ? Meaning::eager : Meaning::neutral;
}

QPalette themePalette(bool isDark) {
  const auto pick = [&](QRgb light, QRgb dark) { return QColor(isDark ? dark : light); };
  QPalette palette(pick(0xf1f2f4, 0x3a3d42), pick(0xf1f2f4, 0x2b2d31));
  for (const QPalette::ColorRole role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                                         QPalette::ToolTipText, QPalette::HighlightedText}) {
    palette.setColor(role, pick(0x1b1d21, 0xe6e7ea));
    palette.setColor(QPalette::Disabled, role, pick(0x94979d, 0x7d8188));
  }
  palette.setColor(QPalette::Base, pick(0xffffff, 0x1e1f22));
  palette.setColor(QPalette::AlternateBase, pick(0xf6f7f9, 0x25272b));
  palette.setColor(QPalette::ToolTipBase, pick(0xffffff, 0x3a3d42));
  // Greyish, so that a selection is never taken for the graph's blue.
  palette.setColor(QPalette::Highlight, pick(0xc3ccda, 0x4d5666));
  palette.setColor(QPalette::PlaceholderText, pick(0x60646c, 0xa3a7ae));
  palette.setColor(QPalette::Mid, pick(0xd5d8dd, 0x45484e));
  return palette;
}

bool isDarkTheme() { return QGuiApplication::palette().base().color().lightness() < 128; }

QColor colourOf(Meaning meaning) {
  // Okabe and Ito's hues, which stay apart for the colour-blind. Shapes differ too. The other kinds of
  // eager time are a lighter and a darker relative of its orange.
  constexpr std::array<QRgb, 10> light{0x0072b2, 0xe69f00, 0x009e73, 0xc8420a, 0xb3569a,
                                       0x1b1d21, 0x7d828b, 0xd9cb3a, 0x9c4a1a, 0x8378d6};
  constexpr std::array<QRgb, 10> dark{0x56b4e9, 0xe6a817, 0x1fb88d, 0xf0643c, 0xd98cc0,
                                      0xe6e7ea, 0x9499a2, 0xe8e07a, 0xc2693c, 0x9d94e8};
  return {(isDarkTheme() ? dark : light)[static_cast<size_t>(meaning)]};
}

QColor withAlpha(QColor colour, int alpha) {
  colour.setAlpha(alpha);
  return colour;
}

QColor quietColour() { return QGuiApplication::palette().placeholderText().color(); }

QColor ruleColour() { return QGuiApplication::palette().mid().color(); }

void paintMark(QPainter& painter, Meaning meaning, QPointF centre, double radius) {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.translate(centre);
  painter.scale(radius, radius);
  painter.setPen(Qt::NoPen);
  painter.setBrush(colourOf(meaning));
  switch (meaning) {
    case Meaning::graph: painter.drawEllipse(QPointF(), 1, 1); break;
    case Meaning::library: painter.drawRoundedRect(QRectF(-0.9, -0.9, 1.8, 1.8), 0.5, 0.5); break;
    case Meaning::native: painter.drawRect(QRectF(-1, -0.65, 2, 1.3)); break;
    case Meaning::import: painter.drawPolygon(QPolygonF({{1.1, 0}, {-0.9, 1.1}, {-0.9, -1.1}})); break;
    case Meaning::eager: painter.drawRect(QRectF(-0.9, -0.9, 1.8, 1.8)); break;
    case Meaning::compile: painter.drawPolygon(QPolygonF({{0, -1}, {1.1, 1}, {-1.1, 1}})); break;
    case Meaning::eviction: painter.drawPolygon(QPolygonF({{0, 1}, {1.1, -1}, {-1.1, -1}})); break;
    case Meaning::setting: painter.drawPolygon(QPolygonF({{0, -1.2}, {1.1, 0}, {0, 1.2}, {-1.1, 0}})); break;
    case Meaning::miss:
      painter.setPen(QPen(painter.brush(), 0.45));
      painter.drawLines(QList<QLineF>{{-0.8, -0.8, 0.8, 0.8}, {-0.8, 0.8, 0.8, -0.8}});
      break;
    case Meaning::neutral:
      painter.strokePath(
          [] {
            QPainterPath ring;
            ring.addEllipse(QPointF(), 0.85, 0.85);
            return ring;
          }(),
          QPen(painter.brush(), 0.35));
  }
  painter.restore();
}

QPixmap markPixmap(Meaning meaning) {
  constexpr int size = 12;
  const qreal ratio = qGuiApp->devicePixelRatio();
  const QString key = QString("mark %1 %2").arg(colourOf(meaning).name()).arg(ratio);
  QPixmap pixmap;
  if (QPixmapCache::find(key, &pixmap)) return pixmap;
  pixmap = QPixmap(QSize(size, size) * ratio);
  pixmap.setDevicePixelRatio(ratio);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  paintMark(painter, meaning, {size / 2.0, size / 2.0}, 4.5);
  painter.end();
  QPixmapCache::insert(key, pixmap);
  return pixmap;
}

}  // namespace jitscope::views
