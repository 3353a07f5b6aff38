#include "views/widgets/flame_graph.h"

#include <QHelpEvent>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <algorithm>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/models/theme.h"
#include "views/widgets/target_menu.h"

namespace jitscope::views {
namespace {

constexpr double narrowestBox = 1;
constexpr double mixHeight = 3;

QString differenceText(const Flame::Node& node) {
  const int64_t change = node.times[1].total() - node.times[0].total();
  return (change < 0 ? "−" : "+") + durationText(std::abs(change));
}

/// The more of its time was gained or lost, the stronger.
QColor differenceColour(const Flame::Node& node) {
  const auto change = static_cast<double>(node.times[1].total() - node.times[0].total());
  const double share =
      std::abs(change) / static_cast<double>(std::max(node.times[0].total(), node.times[1].total()));
  if (!(share > 0.05)) return withAlpha(colourOf(Meaning::neutral), 50);
  return withAlpha(colourOf(change > 0 ? Meaning::miss : Meaning::graph), static_cast<int>(40 + 110 * share));
}

}  // namespace

FlameGraph::FlameGraph(Workspace& workspace, const char* name, const QString& title) : workspace_(workspace) {
  setObjectName(name);
  setAccessibleName(title);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumHeight(60);
  connect(&workspace, &Workspace::opened, this, [this] { present({}, {}); });
}

void FlameGraph::present(Flame flame, const QString& advice) {
  zoomed_ = flame.find(flame_.path_to(zoomed_));
  current_ = flame.find(flame_.path_to(current_));
  flame_ = std::move(flame);
  advice_ = advice;
  layOut();
}

void FlameGraph::search(const QString& text) {
  search_ = text;
  viewport()->update();
}

bool FlameGraph::isFound(const Flame::Node& node) const {
  return node.depth > 0 && textOf(node.label + " " + node.detail).contains(search_, Qt::CaseInsensitive);
}

double FlameGraph::foundShare() const {
  int64_t foundNs = 0;
  std::vector<bool> isCounted(flame_.nodes.size());
  for (size_t position = 1; position < flame_.nodes.size(); ++position) {
    const Flame::Node& node = flame_.nodes[position];
    isCounted[position] = isCounted[node.parent] || isFound(node);
    if (isCounted[position] && !isCounted[node.parent]) foundNs += node.width_ns;
  }
  return static_cast<double>(foundNs) / std::max(1.0, static_cast<double>(flame_.nodes[0].width_ns));
}

void FlameGraph::zoomTo(uint32_t node) {
  zoomed_ = current_ = node;
  layOut();
}

void FlameGraph::layOut() {
  const auto boxFor = [&](uint32_t node, double left, double width) {
    return Box{node,
               QRectF(left, static_cast<double>(flame_.nodes[node].depth) * rowHeight(), width, rowHeight())};
  };
  boxes_.clear();
  if (!flame_.empty()) boxes_.push_back(boxFor(zoomed_, 0, viewport()->width()));
  const double pixelsPerNs =
      viewport()->width() / std::max(1.0, static_cast<double>(flame_.nodes[zoomed_].width_ns));
  for (size_t next = 0; next < boxes_.size(); ++next) {
    double left = boxes_[next].area.left();
    for (const uint32_t child : flame_.nodes[boxes_[next].node].children) {
      const double width = pixelsPerNs * static_cast<double>(flame_.nodes[child].width_ns);
      if (width < narrowestBox) break;
      boxes_.push_back(boxFor(child, left, width));
      left += width;
    }
  }
  for (uint32_t node = zoomed_; node != 0; node = flame_.nodes[node].parent) {
    boxes_.push_back(boxFor(flame_.nodes[node].parent, 0, viewport()->width()));
  }
  verticalScrollBar()->setRange(0, std::max(0, wholeSize().height() - viewport()->height()));
  verticalScrollBar()->setPageStep(viewport()->height());
  verticalScrollBar()->setSingleStep(rowHeight());
  viewport()->update();
}

QSize FlameGraph::wholeSize() const {
  double foot = rowHeight();
  for (const Box& box : boxes_) foot = std::max(foot, box.area.bottom());
  return {viewport()->width(), static_cast<int>(foot)};
}

QRectF FlameGraph::boxOf(uint32_t node) const {
  const auto found = std::ranges::find(boxes_, node, &Box::node);
  return found == boxes_.end() ? QRectF() : found->area.translated(0, -verticalScrollBar()->value());
}

std::optional<uint32_t> FlameGraph::nodeAt(QPoint position) const {
  const QPointF point = position + QPointF(0, verticalScrollBar()->value());
  const auto found = std::ranges::find_if(boxes_, [&](const Box& box) { return box.area.contains(point); });
  return found == boxes_.end() ? std::nullopt : std::optional(found->node);
}

QString FlameGraph::textFor(const Flame::Node& node, double width) const {
  QString label = textOf(node.label);
  // The methods of a class would all shorten to its name.
  const qsizetype place = label.indexOf(" (");
  if (place > 0 && fontMetrics().horizontalAdvance(label) > width) {
    label.remove(0, label.lastIndexOf('.', place) + 1);
  }
  const QString time = flame_.is_comparison ? differenceText(node) : durationText(node.width_ns);
  return label + "  " + time + (node.detail.empty() ? "" : "  " + textOf(node.detail));
}

QString FlameGraph::tipFor(const Flame::Node& node) const {
  QStringList lines{textOf(node.label)};
  if (!node.detail.empty()) {
    lines << (node.other_details == 0 ? textOf(node.detail)
                                      : tr("mostly %1, and %2")
                                            .arg(textOf(node.detail),
                                                 counted(static_cast<int64_t>(node.other_details), "other")));
  }
  if (flame_.is_comparison) {
    lines << tr("%1, then %2 (%3)")
                 .arg(durationText(node.times[0].total()), durationText(node.times[1].total()),
                      differenceText(node));
  } else {
    const double share = static_cast<double>(node.width_ns) / static_cast<double>(flame_.nodes[0].width_ns);
    lines << tr("%1, %2 of all").arg(durationText(node.width_ns), percentText(share))
          << kindsText(node.times[0]);
  }
  if (!node.place.file.empty()) {
    lines << tr("Double-click for %1").arg(placeText(node.place.file, node.place.line));
  }
  return lines.join('\n');
}

Target FlameGraph::targetFor(uint32_t node) const {
  const StackFrame& place = flame_.nodes[node].place;
  const storage::HistoryPtr& history = workspace_.scene().history;
  return place.file.empty() || !history ? Target{} : targetOf(*history, place);
}

void FlameGraph::paintBox(QPainter& painter, const Box& box) const {
  const Flame::Node& node = flame_.nodes[box.node];
  const QRectF area = box.area.adjusted(0, 0, box.area.width() > 2 ? -1 : 0, -1);
  const bool isAbove = node.depth < flame_.nodes[zoomed_].depth;
  const bool isDimmed = search_.isEmpty() ? isAbove : !isFound(node);
  painter.setOpacity(isDimmed ? 0.35 : 1);
  if (flame_.is_comparison) {
    painter.fillRect(area, differenceColour(node));
  } else {
    painter.fillRect(area,
                     withAlpha(colourOf(meaningOf(node.times[0].largest())), isDarkTheme() ? 105 : 120));
    double left = area.left();
    for (const TimeKind kind : storage::all_time_kinds) {
      const double width =
          area.width() * static_cast<double>(node.times[0][kind]) / static_cast<double>(node.width_ns);
      if (width > 0) {
        painter.fillRect(QRectF(left, area.bottom() - mixHeight, width, mixHeight),
                         colourOf(meaningOf(kind)));
      }
      left += width;
    }
  }
  painter.setOpacity(isDimmed ? 0.6 : 1);
  painter.setPen(palette().text().color());
  if (box.node == current_ && hasFocus()) painter.drawRect(area.adjusted(0, 0, -1, -1));
  if (area.width() < 24) return;
  const QRectF room = area.adjusted(4, 0, -2, -mixHeight + 1);
  painter.drawText(
      room, Qt::AlignVCenter | Qt::TextSingleLine,
      fontMetrics().elidedText(textFor(node, room.width()), Qt::ElideRight, static_cast<int>(room.width())));
}

void FlameGraph::paint(QPainter& painter, int scrolled) const {
  const QRect whole(0, 0, painter.device()->width(), painter.device()->height());
  painter.fillRect(whole, palette().base());
  painter.setFont(font());
  if (flame_.empty()) {
    painter.setPen(quietColour());
    painter.drawText(viewport()->rect(), Qt::AlignCenter, advice_);
  }
  for (const Box& box : boxes_) {
    const Box shown{box.node, box.area.translated(0, -scrolled)};
    if (shown.area.intersects(whole)) paintBox(painter, shown);
  }
}

void FlameGraph::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  paint(painter, verticalScrollBar()->value());
}

void FlameGraph::resizeEvent(QResizeEvent* /*event*/) { layOut(); }

bool FlameGraph::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const std::optional<uint32_t> node = nodeAt(help->pos());
  QToolTip::showText(help->globalPos(), node ? plainTip(tipFor(flame_.nodes[*node])) : QString(), this);
  return true;
}

void FlameGraph::makeCurrent(uint32_t node) {
  const QRectF box = boxOf(node);
  if (box.isEmpty()) return;
  current_ = node;
  setAccessibleDescription(tipFor(flame_.nodes[node]));
  const double beyond = std::min(0.0, box.top()) + std::max(0.0, box.bottom() - viewport()->height());
  verticalScrollBar()->setValue(verticalScrollBar()->value() + static_cast<int>(beyond));
  viewport()->update();
}

void FlameGraph::keyPressEvent(QKeyEvent* event) {
  const Flame::Node& node = flame_.nodes[current_];
  const std::vector<uint32_t>& siblings = flame_.nodes[node.parent].children;
  const auto position = std::ranges::find(siblings, current_) - siblings.begin();
  const auto goTo = [&](const std::vector<uint32_t>& nodes, ptrdiff_t which) {
    if (which >= 0 && which < std::ssize(nodes)) makeCurrent(nodes[which]);
  };
  switch (event->key()) {
    case Qt::Key_Up: return makeCurrent(node.parent);
    case Qt::Key_Down: return goTo(node.children, 0);
    case Qt::Key_Left: return goTo(siblings, current_ == 0 ? -1 : position - 1);
    case Qt::Key_Right: return goTo(siblings, position + 1);
    case Qt::Key_W:
    case Qt::Key_Plus: return zoomTo(current_);
    case Qt::Key_S:
    case Qt::Key_Minus: return zoomTo(flame_.nodes[zoomed_].parent);
    case Qt::Key_Home:
    case Qt::Key_Escape: return zoomTo(0);
    case Qt::Key_Return:
    case Qt::Key_Enter: return workspace_.showSource(targetFor(current_));
    default: QAbstractScrollArea::keyPressEvent(event);
  }
}

void FlameGraph::mousePressEvent(QMouseEvent* event) {
  const std::optional<uint32_t> node = nodeAt(event->pos());
  if (node && event->button() == Qt::LeftButton) zoomTo(*node);
}

void FlameGraph::mouseDoubleClickEvent(QMouseEvent* event) {
  const Target target = targetFor(nodeAt(event->pos()).value_or(0));
  if (target.file.empty()) return zoomTo(0);
  workspace_.showSource(target);
}

void FlameGraph::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  const bool isByMouse = event->reason() == QContextMenuEvent::Mouse;
  addTargetActions(*menu, workspace_, targetFor(isByMouse ? nodeAt(event->pos()).value_or(0) : current_));
  menu->addAction(tr("Show &all"), this, [this] { zoomTo(0); });
  menu->addAction(tr("Save as &PNG or PDF…"), this, [this] { offerToSave(*this, this); });
  menu->popup(event->globalPos());
}

}  // namespace jitscope::views
