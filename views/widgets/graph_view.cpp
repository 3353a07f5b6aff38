#include "views/widgets/graph_view.h"

#include <QMenu>
#include <QPainter>
#include <QPainterPath>
#include <QScrollBar>
#include <QToolTip>

#include "views/models/presentation.h"
#include "views/models/theme.h"
#include "views/widgets/navigation.h"

namespace jitscope::views {
namespace {

constexpr int bandAlpha = 28;

}  // namespace

GraphView::GraphView() {
  setObjectName("graph");
  setAccessibleName(tr("Drawing of the graph"));
  setFocusPolicy(Qt::StrongFocus);
}

void GraphView::present(storage::GraphPart graph, GraphLayout layout, const QString& advice) {
  graph_ = std::move(graph);
  layout_ = std::move(layout);
  advice_ = advice;
  place();
}

void GraphView::place() {
  const double line = fontMetrics().height();
  const QSizeF size(line * 8.4, line * 2 + 4);
  nodeBoxes_.clear();
  bandBoxes_.assign(layout_.bands.size(), {});
  for (const GraphLayout::Place& at : layout_.places) {
    const double top = at.row * (size.height() + line) + static_cast<double>(at.band) * line * 1.7;
    bandBoxes_[at.band] |=
        nodeBoxes_.emplace_back(QPointF(at.column * (size.width() + 10) - size.width() / 2, top), size);
  }
  bounds_ = {};
  for (const QRectF& box : bandBoxes_) bounds_ |= box;
  for (QRectF& box : bandBoxes_) {
    const double half = std::max(box.width() / 2, size.width()) + 8;
    box.setCoords(-half, box.top() - line - 6, half, box.bottom() + 6);
    bounds_ |= box;
  }
  bounds_.adjust(-6, -6, 6, 6);
  const QSize spare = (bounds_.size() * zoom_).toSize() - viewport()->size();
  horizontalScrollBar()->setRange(0, std::max(0, spare.width()));
  verticalScrollBar()->setRange(0, std::max(0, spare.height()));
  verticalScrollBar()->setPageStep(viewport()->height());
  for (QScrollBar* bar : {horizontalScrollBar(), verticalScrollBar()}) {
    bar->setSingleStep(static_cast<int>(2 * line));
  }
  viewport()->update();
}

QTransform GraphView::toViewport() const {
  const double centring = std::max(0.0, (viewport()->width() - bounds_.width() * zoom_) / 2);
  return QTransform::fromTranslate(std::round(centring) - horizontalScrollBar()->value(),
                                   -verticalScrollBar()->value())
      .scale(zoom_, zoom_)
      .translate(-bounds_.left(), -bounds_.top());
}

void GraphView::showLine(const std::string& file, int line) {
  line_ = {file, line};
  viewport()->update();
  std::optional<QRectF> first;
  for (size_t node = 0; node < nodeBoxes_.size(); ++node) {
    if (graph_.outline.nodes[node].line != line || graph_.outline.nodes[node].file != file) continue;
    const QRectF box = toViewport().mapRect(nodeBoxes_[node]);
    if (box.top() >= 0 && box.bottom() <= viewport()->height()) return;
    if (!first) first = box;
  }
  if (first) {
    verticalScrollBar()->setValue(verticalScrollBar()->value() + static_cast<int>(first->top()) -
                                  viewport()->height() / 4);
  }
}

void GraphView::paintBand(QPainter& painter, size_t band) const {
  if (!layout_.bands[band].task) return;
  painter.setPen(colourOf(Meaning::graph));
  painter.setBrush(withAlpha(colourOf(Meaning::graph), bandAlpha));
  painter.drawRoundedRect(bandBoxes_[band], 6, 6);
}

// It covers the edges behind it, as the nodes do.
void GraphView::paintBandTitle(QPainter& painter, size_t band) const {
  const auto& [block, task] = layout_.bands[band];
  QStringList words;
  if (task) {
    const auto own = std::ranges::find(graph_.outline.tasks, *task, &Outline::Task::number);
    if (own != graph_.outline.tasks.end()) words << textOf(own->name);
    if (graph_.task_ns.contains(*task)) words << durationText(graph_.task_ns.at(*task));
  }
  if (block != 0) words << tr("in block %1").arg(block);
  if (words.isEmpty()) return;
  const QString title = words.join(" · ");
  const QRectF room = bandBoxes_[band].adjusted(8, 2, -8, 0);
  const QRectF box =
      painter.boundingRect(room, Qt::AlignTop | Qt::TextSingleLine, title).adjusted(-3, 0, 3, 0) &
      bandBoxes_[band];
  painter.fillRect(box, palette().base());
  if (task) painter.fillRect(box, withAlpha(colourOf(Meaning::graph), bandAlpha));
  painter.setPen(palette().text().color());
  painter.drawText(room, Qt::AlignTop | Qt::TextSingleLine, title);
}

void GraphView::paintNode(QPainter& painter, size_t node) const {
  const Outline::Node& shown = graph_.outline.nodes[node];
  const QRectF& box = nodeBoxes_[node];
  const bool isMarked = shown.line > 0 && std::pair(shown.file, shown.line) == line_;
  const double radius = shown.kind == Outline::Node::Kind::input ? box.height() / 2 : 3;
  painter.setPen(QPen(quietColour(), shown.kind == Outline::Node::Kind::control ? 2 : 1));
  painter.setBrush(isMarked ? palette().highlight() : palette().base());
  painter.drawRoundedRect(box, radius, radius);
  const auto write = [&](const std::string& text, Qt::Alignment where, const QColor& colour) {
    painter.setPen(colour);
    painter.drawText(
        box.adjusted(0, 2, 0, -2), Qt::AlignHCenter | where | Qt::TextSingleLine,
        fontMetrics().elidedText(textOf(text), Qt::ElideRight, static_cast<int>(box.width()) - 10));
  };
  if (shown.type.empty()) {
    painter.setPen(palette().text().color());
    painter.drawText(box.adjusted(5, 0, -5, 0), Qt::AlignCenter | Qt::TextWordWrap, textOf(shown.label));
    return;
  }
  write(shown.label, Qt::AlignTop, palette().text().color());
  write(shown.type, Qt::AlignBottom, quietColour());
}

void GraphView::paint(QPainter& painter, const QRectF& visible) const {
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setFont(font());
  for (size_t band = 0; band < bandBoxes_.size(); ++band) {
    if (bandBoxes_[band].intersects(visible)) paintBand(painter, band);
  }
  for (size_t node = 0; node < nodeBoxes_.size(); ++node) {
    for (const uint32_t operand : graph_.outline.nodes[node].operands) {
      if (!nodeBoxes_[node].united(nodeBoxes_[operand]).intersects(visible)) continue;
      const QPointF from(nodeBoxes_[operand].center().x(), nodeBoxes_[operand].bottom());
      const QPointF to(nodeBoxes_[node].center().x(), nodeBoxes_[node].top());
      // One that skips rows swings out, or it would hide behind the nodes between.
      const int skipped = layout_.places[node].row - layout_.places[operand].row - 1;
      const double swing = skipped > 0 && std::abs(from.x() - to.x()) < 1
                               ? nodeBoxes_[node].width() * (0.75 + 0.04 * std::min(skipped, 8))
                               : 0;
      const double slack = std::min(30.0, std::abs(to.y() - from.y()) / 2);
      QPainterPath edge(from);
      edge.cubicTo(from + QPointF(swing, slack), to + QPointF(swing, -slack), to);
      painter.strokePath(edge, QPen(withAlpha(quietColour(), 190), 1.1));
    }
  }
  for (size_t band = 0; band < bandBoxes_.size(); ++band) {
    if (bandBoxes_[band].intersects(visible)) paintBandTitle(painter, band);
  }
  for (size_t node = 0; node < nodeBoxes_.size(); ++node) {
    if (nodeBoxes_[node].intersects(visible)) paintNode(painter, node);
  }
}

QSize GraphView::wholeSize() const { return bounds_.size().toSize(); }

void GraphView::paintWhole(QPainter& painter) {
  painter.translate(-bounds_.topLeft());
  painter.fillRect(bounds_, palette().base());
  paint(painter, bounds_);
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  painter.fillRect(viewport()->rect(), palette().base());
  painter.setPen(quietColour());
  if (nodeBoxes_.empty()) {
    painter.drawText(viewport()->rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap, advice_);
  }
  painter.setTransform(toViewport());
  paint(painter, toViewport().inverted().mapRect(QRectF(viewport()->rect())));
}

const Outline::Node* GraphView::nodeAt(QPoint position) const {
  const QPointF point = toViewport().inverted().map(QPointF(position));
  const auto found = std::ranges::find_if(nodeBoxes_, [&](const QRectF& box) { return box.contains(point); });
  return found == nodeBoxes_.end() ? nullptr : &graph_.outline.nodes[found - nodeBoxes_.begin()];
}

bool GraphView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const Outline::Node* node = nodeAt(help->pos());
  QToolTip::showText(help->globalPos(),
                     node == nullptr ? QString()
                                     : plainTip(textOf(node->label + "\n" + node->type + "\n") +
                                                placeText(node->file, node->line)),
                     this);
  return true;
}

void GraphView::resizeEvent(QResizeEvent* /*event*/) { place(); }

void GraphView::zoomBy(double factor) {
  const double middle = (verticalScrollBar()->value() + viewport()->height() / 2.0) / zoom_;
  zoom_ = std::clamp(zoom_ * factor, 0.2, 3.0);
  place();
  verticalScrollBar()->setValue(static_cast<int>(middle * zoom_) - viewport()->height() / 2);
}

void GraphView::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    zoomBy(1 / Move::of(*event).scale);
  } else {
    QAbstractScrollArea::wheelEvent(event);
  }
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  if (const std::optional<Move> step = Move::of(*event)) {
    zoomBy(1 / step->scale);
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() +
                                    static_cast<int>(step->shift * viewport()->width()));
  } else {
    QAbstractScrollArea::keyPressEvent(event);
  }
}

void GraphView::mousePressEvent(QMouseEvent* event) {
  dragged_ = event->pos();
  if (const Outline::Node* node = nodeAt(dragged_); node != nullptr && node->line > 0) {
    emit linePicked(pathText(node->file), node->line);
  }
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  const QPoint step = event->pos() - std::exchange(dragged_, event->pos());
  horizontalScrollBar()->setValue(horizontalScrollBar()->value() - step.x());
  verticalScrollBar()->setValue(verticalScrollBar()->value() - step.y());
}

void GraphView::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  menu->addAction(tr("Save as &PNG or PDF…"), this, [this] { offerToSave(*this, this); });
  menu->popup(event->globalPos());
}

}  // namespace jitscope::views
