#include "views/widgets/time_canvas.h"

#include <QApplication>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "views/models/presentation.h"
#include "views/widgets/navigation.h"
#include "views/widgets/target_menu.h"

namespace jitscope::views {

TimeCanvas::TimeCanvas(Workspace& workspace, const char* name, const QString& title,
                       std::vector<LegendItem> legend)
    : workspace_(workspace), legend_(std::move(legend)) {
  setObjectName(name);
  setAccessibleName(title);
  setAccessibleDescription(tr("W and S zoom, A and D move, and Home shows the whole run."));
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(300, 110);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  connect(&workspace, &Workspace::changed, viewport(), qOverload<>(&QWidget::update));
}

void TimeCanvas::present(std::vector<Lane> lanes, bool arePredicted) {
  lanes_ = std::move(lanes);
  arePredicted_ = arePredicted;
  layOut();
  viewport()->update();
}

int TimeCanvas::bandHeight() const { return fontMetrics().height() + 8; }

LanePainter TimeCanvas::scale() const {
  const int labels = std::clamp(width() * 2 / 9, 110, fontMetrics().averageCharWidth() * 44);
  return {workspace_.scene().view, static_cast<double>(labels),
          std::max(1.0, viewport()->width() - labels - 10.0), arePredicted_};
}

int TimeCanvas::columns() const { return static_cast<int>(scale().width); }

void TimeCanvas::layOut() {
  constexpr double mostGrowthInLines = 3;
  const int room = viewport()->height() - 2 * bandHeight();
  const double line = fontMetrics().height();
  double spare = room;
  double stretches = 1e-9;
  for (const Lane& lane : lanes_) {
    spare -= std::ceil(lane.height * line);
    stretches += lane.stretch;
  }
  const double growth = std::clamp(spare / stretches, 0.0, mostGrowthInLines * line);
  tops_ = {0};
  for (const Lane& lane : lanes_) {
    tops_.push_back(tops_.back() + static_cast<int>(std::ceil(lane.height * line) + lane.stretch * growth));
  }
  verticalScrollBar()->setRange(0, std::max(0, tops_.back() - room));
  verticalScrollBar()->setPageStep(room);
  verticalScrollBar()->setSingleStep(bandHeight());
}

QRectF TimeCanvas::rowOf(size_t lane, int scrolled) const {
  return QRect(0, bandHeight() + tops_[lane] - scrolled, viewport()->width(), tops_[lane + 1] - tops_[lane]);
}

QPoint TimeCanvas::positionOf(size_t lane, int64_t timeNs) const {
  return QPointF(scale().xOf(timeNs), rowOf(lane, verticalScrollBar()->value()).center().y()).toPoint();
}

void TimeCanvas::paint(QPainter& painter, QSize size, int scrolled) const {
  const LanePainter time = scale();
  const QRectF body(0, bandHeight(), size.width(), size.height() - 2 * bandHeight());
  painter.setFont(font());
  painter.fillRect(QRect({}, size), palette().base());
  time.paintRuler(painter, {0, 0, body.width(), body.top()}, body.bottom());
  painter.setClipRect(body);
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (const QRectF row = rowOf(lane, scrolled); row.intersects(body)) {
      time.paintLane(painter, lanes_[lane], row);
    }
  }
  painter.setClipping(false);
  painter.fillRect(QRectF(0, body.bottom(), body.width(), 1), ruleColour());
  time.paintLegend(painter, legend_, {0, body.bottom(), body.width(), body.top()});
  if (const std::optional<int64_t> playheadNs = workspace_.scene().playheadNs) {
    const double x = std::round(std::max(time.left, time.xOf(*playheadNs)));
    painter.fillRect(QRectF(QPointF(x + 5, body.top()), body.bottomRight()),
                     withAlpha(palette().base().color(), 200));
    painter.fillRect(QRectF(x, 0, 2, body.bottom()), palette().text());
  }
  if (gesture_ == Gesture::select) {
    painter.fillRect(QRectF(QPointF(pressed_.x(), 0), QPointF(dragged_.x(), body.bottom())).normalized(),
                     withAlpha(quietColour(), 80));
  }
}

QSize TimeCanvas::wholeSize() const { return {viewport()->width(), tops_.back() + 2 * bandHeight()}; }

void TimeCanvas::paintWhole(QPainter& painter) { paint(painter, wholeSize(), 0); }

void TimeCanvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  paint(painter, viewport()->size(), verticalScrollBar()->value());
}

Lane::Detail TimeCanvas::detailAt(QPoint position) const {
  constexpr double reach = 5;
  const int scrolled = verticalScrollBar()->value();
  const auto below = std::ranges::upper_bound(tops_, position.y() - bandHeight() + scrolled);
  if (position.y() < bandHeight() || position.y() >= viewport()->height() - bandHeight() ||
      below == tops_.end()) {
    return {};
  }
  const size_t number = below - tops_.begin() - 1;
  const Lane& lane = lanes_[number];
  const LanePainter time = scale();
  if (position.x() < time.left - reach || !lane.describe) return lane.own;
  std::optional<uint32_t> item;
  double nearest = reach;
  const auto consider = [&](double distance, uint32_t candidate) {
    if (distance > nearest) return;
    nearest = distance;
    item = candidate;
  };
  for (const Lane::Bar& bar : lane.bars) {
    const QRectF box = time.rectOf(bar, rowOf(number, scrolled));
    consider(std::max({0.0, box.left() - position.x(), position.x() - box.right()}), bar.item);
  }
  // A mark lies over the bars.
  for (const Lane::Mark& mark : lane.marks) {
    consider(std::abs(time.xOf(mark.timeNs) - position.x()) - reach, mark.item);
  }
  return item ? lane.describe(*item) : Lane::Detail{.target = lane.own.target};
}

bool TimeCanvas::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const QString tip =
      help->y() < bandHeight()
          ? tr("Click or drag here to move the playhead.\nShift and drag below to zoom to a stretch.")
          : detailAt(help->pos()).tip;
  QToolTip::showText(
      help->globalPos(),
      plainTip((arePredicted_ && help->y() >= bandHeight() && !tip.isEmpty() ? tr("Predicted: ") : "") + tip),
      this);
  return true;
}

void TimeCanvas::resizeEvent(QResizeEvent* event) {
  layOut();
  if (event->size().width() != event->oldSize().width()) emit widthChanged();
}

void TimeCanvas::move(const Move& step, double x) {
  const LanePainter time = scale();
  const auto [begin, end] =
      step.applied(static_cast<double>(time.view.begin_ns), static_cast<double>(time.view.end_ns),
                   std::clamp((x - time.left) / time.width, 0.0, 1.0));
  workspace_.setRange(begin, end);
}

void TimeCanvas::wheelEvent(QWheelEvent* event) {
  if (event->position().x() < scale().left) {
    QAbstractScrollArea::wheelEvent(event);
  } else {
    move(Move::of(*event), event->position().x());
  }
}

void TimeCanvas::selectNeighbour(int step) {
  ptrdiff_t lane = std::ranges::find_if(lanes_, &Lane::isSelected) - lanes_.begin();
  lane = lane == std::ssize(lanes_) && step > 0 ? 0 : lane + step;
  while (lane >= 0 && lane < std::ssize(lanes_) && lanes_[lane].own.target.function == 0) lane += step;
  if (lane < 0 || lane >= std::ssize(lanes_)) return;
  verticalScrollBar()->setValue(tops_[lane] - viewport()->height() / 2);
  workspace_.select(lanes_[lane].own.target.function, lanes_[lane].own.target.entry);
}

void TimeCanvas::keyPressEvent(QKeyEvent* event) {
  if (const std::optional<Move> step = Move::of(*event)) {
    move(*step, viewport()->underMouse() ? viewport()->mapFromGlobal(QCursor::pos()).x()
                                         : scale().left + scale().width / 2);
  } else if (event->key() == Qt::Key_Home) {
    workspace_.showWholeRun();
  } else if (event->key() == Qt::Key_Up || event->key() == Qt::Key_Down) {
    selectNeighbour(event->key() == Qt::Key_Down ? 1 : -1);
  } else if (const auto lane = std::ranges::find_if(lanes_, &Lane::isSelected);
             event->key() == Qt::Key_Return && lane != lanes_.end()) {
    workspace_.showSource(Target(lane->own.target));
  } else {
    QAbstractScrollArea::keyPressEvent(event);
  }
}

void TimeCanvas::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::RightButton) return;
  pressed_ = dragged_ = event->pos();
  gesture_ = event->modifiers().testFlag(Qt::ShiftModifier) ? Gesture::select : Gesture::click;
  if (pressed_.y() >= bandHeight() || pressed_.x() < scale().left) return;
  gesture_ = Gesture::scrub;
  mouseMoveEvent(event);
}

void TimeCanvas::mouseMoveEvent(QMouseEvent* event) {
  if (gesture_ == Gesture::click &&
      (event->pos() - pressed_).manhattanLength() < QApplication::startDragDistance() / 2) {
    return;
  }
  const QPoint step = event->pos() - std::exchange(dragged_, event->pos());
  const LanePainter time = scale();
  if (gesture_ == Gesture::scrub) {
    workspace_.setPlayhead(std::clamp<int64_t>(std::llround(time.timeAt(dragged_.x())),
                                               time.view.begin_ns + 1, time.view.end_ns));
  } else if (gesture_ == Gesture::select) {
    viewport()->update();
  } else if (gesture_ != Gesture::none) {
    gesture_ = Gesture::pan;
    verticalScrollBar()->setValue(verticalScrollBar()->value() - step.y());
    if (workspace_.isZoomed()) move({-step.x() / time.width}, 0);
  }
}

void TimeCanvas::mouseReleaseEvent(QMouseEvent* event) {
  const Gesture gesture = std::exchange(gesture_, Gesture::none);
  if (gesture == Gesture::click) {
    const Target target = detailAt(event->pos()).target;
    workspace_.select(target.function, target.entry);
  } else if (gesture == Gesture::select && std::abs(event->pos().x() - pressed_.x()) > 2) {
    workspace_.setRange(scale().timeAt(std::min(pressed_.x(), event->pos().x())),
                        scale().timeAt(std::max(pressed_.x(), event->pos().x())));
  }
  viewport()->update();
}

void TimeCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
  const Target target = detailAt(event->pos()).target;
  if (target.function != 0) {
    workspace_.showSource(target);
  } else if (target.when) {
    workspace_.showInTime(target);
  }
}

void TimeCanvas::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  addTargetActions(*menu, workspace_, detailAt(event->pos()).target);
  menu->addAction(tr("Show the &whole run"), &workspace_, &Workspace::showWholeRun);
  menu->addAction(tr("Save as &PNG or PDF…"), this, [this] { offerToSave(*this, this); });
  menu->popup(event->globalPos());
}

}  // namespace jitscope::views
