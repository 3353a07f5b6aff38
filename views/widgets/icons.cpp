#include "views/widgets/icons.h"

#include <QGuiApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>

namespace jitscope::views {
namespace {

/// On a grid of 16 by 16.
void paintGlyph(QPainter& painter, Glyph glyph) {
  const auto fill = [&](const QList<QPointF>& corners) { painter.drawPolygon(QPolygonF(corners)); };
  const auto stroke = [&](const QList<QPointF>& corners) { painter.drawPolyline(QPolygonF(corners)); };
  if (glyph == Glyph::previous) painter.setTransform(QTransform(-1, 0, 0, 1, 16, 0), true);
  switch (glyph) {
    case Glyph::play: return fill({{4.5, 3}, {13, 8}, {4.5, 13}});
    case Glyph::pause:
      painter.drawRect(QRectF(4.5, 3.5, 1.5, 9));
      return painter.drawRect(QRectF(10, 3.5, 1.5, 9));
    case Glyph::stop: return painter.drawRect(4, 4, 8, 8);
    case Glyph::again:
      painter.drawArc(QRectF(3, 3, 10, 10), 50 * 16, 290 * 16);
      return fill({{13, 2.5}, {13, 5.5}, {10, 5.5}});
    case Glyph::previous:
    case Glyph::next: fill({{3.5, 4}, {9.5, 8}, {3.5, 12}}); return stroke({{12, 3.5}, {12, 12.5}});
    case Glyph::end:
      stroke({{2.5, 4}, {6, 8}, {2.5, 12}});
      stroke({{7, 4}, {10.5, 8}, {7, 12}});
      return stroke({{13.5, 3.5}, {13.5, 12.5}});
    case Glyph::home: return stroke({{3, 13.5}, {3, 7}, {8, 2.5}, {13, 7}, {13, 13.5}, {3, 13.5}});
    case Glyph::open: return stroke({{2, 13}, {2, 3.5}, {6, 3.5}, {7.5, 5.5}, {14, 5.5}, {14, 13}, {2, 13}});
    case Glyph::whole:
      stroke({{5, 5}, {2, 8}, {5, 11}});
      stroke({{11, 5}, {14, 8}, {11, 11}});
      return stroke({{2, 8}, {14, 8}});
  }
}

class GlyphEngine : public QIconEngine {
 public:
  explicit GlyphEngine(Glyph glyph) : glyph_(glyph) {}

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
    const QColor colour = QGuiApplication::palette().color(
        mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::Text);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->translate(rect.topLeft());
    painter->scale(rect.width() / 16.0, rect.height() / 16.0);
    painter->setPen(QPen(colour, 1.4, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter->setBrush(colour);
    paintGlyph(*painter, glyph_);
    painter->restore();
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap drawn(size);
    drawn.fill(Qt::transparent);
    QPainter painter(&drawn);
    paint(&painter, drawn.rect(), mode, state);
    return drawn;
  }

  [[nodiscard]] QIconEngine* clone() const override { return new GlyphEngine(glyph_); }

 private:
  Glyph glyph_;
};

}  // namespace

QIcon iconOf(Glyph glyph) { return QIcon(new GlyphEngine(glyph)); }

}  // namespace jitscope::views
