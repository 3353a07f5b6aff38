#include "views/widgets/chart.h"

#include <QApplication>
#include <QMenu>
#include <QPainter>
#include <QRubberBand>
#include <QToolTip>

#include "views/models/presentation.h"
#include "views/widgets/navigation.h"

namespace jitscope::views {

Chart::Chart(const char* name, Drag drag)
    : drag_(drag), band_(new QRubberBand(QRubberBand::Rectangle, this)) {
  setObjectName(name);
  setAccessibleName(tr("Plot"));
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(200, 130);
}

void Chart::present(Plot plot) {
  plot_ = std::move(plot);
  if (drag_ == Drag::share) zoom_.reset();
  if (!plot_.title.isEmpty()) setAccessibleName(plot_.title);
  update();
}

int Chart::pixelOf(double x) const { return qRound(laidOut().x.pixelOf(x)); }

Point Chart::valuesAt(QPoint position) const {
  const PlotPainter shown = laidOut();
  return {shown.x.valueAt(position.x()), shown.y.valueAt(position.y())};
}

void Chart::resetZoom() { zoom_.reset(); }

void Chart::showAll() {
  zoom_.reset();
  if (drag_ != Drag::pan) emit spanned(-HUGE_VAL, HUGE_VAL);
  update();
}

void Chart::move(const Move& step, double pivot) {
  if (!plot_.x.labels.isEmpty()) return;
  const PlotScale range = laidOut().x;
  std::pair<double, double> moved = step.applied(range.lower, range.upper, pivot);
  if (plot_.x.isLogarithmic) {
    moved = step.applied(std::log(range.lower), std::log(range.upper), pivot);
    if (moved.second - moved.first < 0.05 || moved.first < -10 || moved.second > 50) return;
    moved = {std::exp(moved.first), std::exp(moved.second)};
  }
  // Beyond these, the ends could no longer be told apart, or overflow a time.
  const double width = moved.second - moved.first;
  if (width < 1e-9 * std::max(1.0, std::abs(moved.first)) || (width > 1e17 && step.scale > 1)) return;
  // Even a shared range moves at once, so that the next step goes on from here if no new plot has come.
  zoom_ = moved;
  update();
  if (drag_ == Drag::share) emit spanned(moved.first, moved.second);
}

QString Chart::tipAt(QPoint position) const {
  const auto [x, y] = valuesAt(position);
  if (!plot_.heat.empty()) {
    const auto row = static_cast<size_t>(qRound(y));
    const auto column = static_cast<size_t>(qRound(x));
    if (row >= plot_.heat.size() || column >= plot_.heat[row].size()) return {};
    return tr("%1 = %2, %3 = %4: %5, predicted")
        .arg(plot_.x.title, valueText(plot_.x, x), plot_.y.title, plot_.y.labels.value(static_cast<int>(row)),
             durationText(plot_.heat[row][column]));
  }
  const PlotScale across = laidOut().x;
  QStringList lines;
  for (const Plot::Series& series : plot_.series) {
    const Curve& points = series.points;
    if (points.empty()) continue;
    const QString name = series.shownName();
    if (series.style == Plot::Series::Style::bars) {
      const auto next = std::ranges::upper_bound(points, x, {}, &Point::x);
      if (next == points.begin() || next == points.end()) continue;
      lines << tr("%1: %2 from %3 to %4")
                   .arg(name, valueText(plot_.y, (next - 1)->y), valueText(plot_.x, (next - 1)->x),
                        valueText(plot_.x, next->x));
    } else {
      const Point nearest = std::ranges::min(
          points, {}, [&](const Point& point) { return std::abs(across.pixelOf(point.x) - position.x()); });
      lines << tr("%1: %2 at %3").arg(name, valueText(plot_.y, nearest.y), valueText(plot_.x, nearest.x));
    }
  }
  return lines.join('\n');
}

bool Chart::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainTip(tipAt(help->pos())), this);
    return true;
  }
  return QWidget::event(event);
}

void Chart::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  paintWhole(painter);
  painter.setPen(hasFocus() ? quietColour() : ruleColour());
  painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

void Chart::wheelEvent(QWheelEvent* event) {
  const QRect area = laidOut().area;
  move(Move::of(*event), std::clamp((event->position().x() - area.left()) / area.width(), 0.0, 1.0));
}

void Chart::keyPressEvent(QKeyEvent* event) {
  if (const std::optional<Move> step = plot_.ringed ? std::nullopt : Move::of(*event)) {
    move(*step, 0.5);
  } else if (event->key() == Qt::Key_Home || event->key() == Qt::Key_Escape) {
    showAll();
  } else if (plot_.ringed && event->key() >= Qt::Key_Left && event->key() <= Qt::Key_Down) {
    const auto toward = [&](int more, int less) {
      return (event->key() == more ? 1 : 0) - (event->key() == less ? 1 : 0);
    };
    emit picked(qRound(plot_.ringed->x) + toward(Qt::Key_Right, Qt::Key_Left),
                qRound(plot_.ringed->y) + toward(Qt::Key_Up, Qt::Key_Down));
  } else if (event->key() == Qt::Key_Return && drag_ == Drag::select) {
    const PlotScale range = laidOut().x;
    emit spanned(range.lower, range.upper);
  } else {
    QWidget::keyPressEvent(event);
  }
}

void Chart::mousePressEvent(QMouseEvent* event) { pressed_ = dragged_ = event->pos(); }

void Chart::mouseMoveEvent(QMouseEvent* event) {
  const QRect area = laidOut().area;
  const int before = std::exchange(dragged_, event->pos()).x();
  if (drag_ == Drag::select && event->buttons() == Qt::LeftButton) {
    band_->setGeometry(
        QRect(QPoint(pressed_.x(), area.top()), QPoint(dragged_.x(), area.bottom())).normalized());
    band_->show();
  } else {
    move({static_cast<double>(before - dragged_.x()) / area.width()}, 0);
  }
}

void Chart::mouseReleaseEvent(QMouseEvent* event) {
  band_->hide();
  if (event->button() != Qt::LeftButton) return;
  const double from = valuesAt(pressed_).x;
  const auto [to, height] = valuesAt(event->pos());
  if (std::abs(event->pos().x() - pressed_.x()) >= QApplication::startDragDistance() / 2) {
    if (drag_ == Drag::select) emit spanned(std::min(from, to), std::max(from, to));
  } else if (drag_ == Drag::select) {
    emit spanned(-HUGE_VAL, HUGE_VAL);
  } else if (!plot_.x.labels.isEmpty() && laidOut().area.contains(event->pos())) {
    emit picked(qRound(to), plot_.heat.empty() ? 0 : qRound(height));
  }
}

void Chart::mouseDoubleClickEvent(QMouseEvent* /*event*/) { showAll(); }

void Chart::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  menu->addAction(tr("Show &all"), this, &Chart::showAll);
  menu->addAction(tr("Save as &PNG or PDF…"), this, [this] { offerToSave(*this, this); });
  menu->popup(event->globalPos());
}

}  // namespace jitscope::views
