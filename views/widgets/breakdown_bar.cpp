#include "views/widgets/breakdown_bar.h"

#include <QPainter>
#include <algorithm>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/models/theme.h"

namespace jitscope::views {
namespace {

constexpr int swatchRoom = 15;

QBrush brushOf(TimeKind kind) {
  return {colourOf(meaningOf(kind)), kind == TimeKind::unsampled ? Qt::Dense6Pattern : Qt::SolidPattern};
}

}  // namespace

BreakdownBar::BreakdownBar() {
  setObjectName("breakdown");
  setAccessibleName(tr("Where the time went"));
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void BreakdownBar::present(const storage::KindTimes& times) {
  const int before = heightForWidth(width());
  times_ = times;
  setAccessibleDescription(kindsText(times));
  setToolTip(plainTip(kindsText(times)));
  if (heightForWidth(width()) != before) updateGeometry();
  update();
}

std::vector<BreakdownBar::Label> BreakdownBar::legendFor(int width) const {
  constexpr double leastShare = 0.002;
  auto kinds = storage::all_time_kinds;
  std::ranges::stable_sort(kinds, std::greater(), [&](TimeKind kind) { return times_[kind]; });
  const int line = fontMetrics().height() + 2;
  QPoint next(0, line + 5);
  std::vector<Label> legend;
  for (const TimeKind kind : kinds) {
    const double share =
        static_cast<double>(times_[kind]) / std::max(1.0, static_cast<double>(times_.total()));
    if (share < leastShare) break;
    const QString text =
        QString("%1 %2 (%3)")
            .arg(textOf(storage::title_of(kind)), durationText(times_[kind]), percentText(share));
    const QSize size(swatchRoom + fontMetrics().horizontalAdvance(text), line);
    if (next.x() > 0 && next.x() + size.width() > width) next = {0, next.y() + line};
    legend.push_back({kind, text, {next, size}});
    next.rx() += size.width() + 16;
  }
  return legend;
}

int BreakdownBar::heightForWidth(int width) const {
  const std::vector<Label> legend = legendFor(width);
  return legend.empty() ? 2 * fontMetrics().height() + 9 : legend.back().box.bottom() + 1;
}

void BreakdownBar::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  double left = 0;
  for (const auto& [kind, text, box] : legendFor(width())) {
    const double wide = width() * static_cast<double>(times_[kind]) / static_cast<double>(times_.total());
    painter.fillRect(QRectF(left, 0, std::max(1.0, wide - 1), fontMetrics().height() + 2), brushOf(kind));
    left += wide;
    painter.fillRect(QRect(box.left(), box.center().y() - 4, 10, 10), brushOf(kind));
    painter.drawText(box.adjusted(swatchRoom, 0, 4, 0), Qt::AlignVCenter, text);
  }
}

}  // namespace jitscope::views
