#include "views/widgets/timing_plot.h"

#include <qcustomplot.h>

#include <QVBoxLayout>
#include <algorithm>
#include <cmath>

#include "engine/policy/settings_store.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

constexpr int mostPointsPerSide = 40'000;
constexpr size_t mostMarkers = 12;

/// Ticks at 1, 2 and 5 of each decade, in the unit that suits.
class DurationTicker : public QCPAxisTicker {
 protected:
  QVector<double> createTickVector(double /*step*/, const QCPRange& range) override {
    const bool isWide = range.upper / range.lower > 300;
    QVector<double> ticks;
    for (int decade = -9; decade < 6; ++decade) {
      for (const double leading : {1, 2, 5}) {
        if (leading == 1 || !isWide) ticks.append(leading * std::pow(10.0, decade));
      }
    }
    return ticks;
  }
  int getSubTickCount(double /*step*/) override { return 0; }
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    return durationText(tick).remove(QRegularExpression("\\.0+"));
  }
};

void styleAxis(QCPAxis& axis, const QPalette& palette) {
  const QColor text = palette.color(QPalette::Text);
  QColor faint = text;
  faint.setAlpha(30);
  axis.setBasePen(palette.color(QPalette::Mid));
  axis.setTickPen(palette.color(QPalette::Mid));
  axis.setSubTicks(false);
  axis.setLabelColor(text);
  axis.setTickLabelColor(text);
  axis.grid()->setPen(faint);
  axis.grid()->setZeroLinePen(Qt::NoPen);
}

/// Keeps the fastest and the slowest of every four, so that outliers and the spread survive.
void halve(QCPGraph& graph) {
  QVector<QCPGraphData> kept;
  const auto end = graph.data()->constEnd();
  for (auto first = graph.data()->constBegin(); first < end; first += std::min<ptrdiff_t>(4, end - first)) {
    const auto [low, high] = std::ranges::minmax_element(first, first + std::min<ptrdiff_t>(4, end - first),
                                                         {}, &QCPGraphData::value);
    kept << *low << *high;
  }
  graph.data()->set(kept);
}

}  // namespace

TimingPlot::TimingPlot(QWidget* parent) : QWidget(parent), plot_(new QCustomPlot(this)) {
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(plot_);
  setMinimumHeight(200);
  setAccessibleName(tr("Call times"));
  setToolTip(
      tr("Each dot is one measured call; where they are dense, a sample that includes the slowest.\n"
         "Scroll to zoom, drag to pan, double-click to see everything."));

  plot_->setBackground(palette().base());
  plot_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
  plot_->axisRect()->setRangeDrag(Qt::Horizontal);
  plot_->axisRect()->setRangeZoom(Qt::Horizontal);
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) styleAxis(*axis, palette());
  plot_->xAxis->setLabel(tr("seconds into the run"));
  plot_->yAxis->setLabel(tr("time of one call"));
  plot_->yAxis->setScaleType(QCPAxis::stLogarithmic);
  plot_->yAxis->setTicker(QSharedPointer<DurationTicker>::create());

  for (const Side side : {Side::graph, Side::eager}) {
    QCPGraph* calls = calls_[static_cast<size_t>(side)] = plot_->addGraph();
    calls->setName(side == Side::graph ? tr("graph call") : tr("eager call"));
    calls->setLineStyle(QCPGraph::lsNone);
    calls->setScatterStyle({QCPScatterStyle::ssDisc, sideColour(side), 3.5});
  }
  const auto addLevel = [&](const QString& name, Side side) {
    QCPGraph* level = plot_->addGraph();
    level->setName(name);
    level->setPen({sideColour(side).darker(135), 1.6, Qt::DashLine});
    return level;
  };
  margin_ = addLevel(tr("graph median × (1 + adj_coef)"), Side::graph);
  eagerMedian_ = addLevel(tr("eager median"), Side::eager);

  QCPLegend* legend = plot_->legend;
  plot_->plotLayout()->insertRow(0);
  plot_->plotLayout()->addElement(0, 0, legend);
  plot_->plotLayout()->setRowStretchFactor(0, 0.001);
  legend->setFillOrder(QCPLegend::foColumnsFirst);
  legend->setBorderPen(Qt::NoPen);
  legend->setBrush(Qt::NoBrush);
  legend->setTextColor(palette().color(QPalette::Text));
  legend->setMargins({70, 8, 10, 0});
  legend->setVisible(true);

  placeholder_ = new QCPItemText(plot_);
  placeholder_->position->setType(QCPItemPosition::ptAxisRectRatio);
  placeholder_->position->setCoords(0.5, 0.5);
  placeholder_->setColor(palette().color(QPalette::PlaceholderText));

  connect(plot_, &QCustomPlot::mouseWheel, this, [this] { followsData_ = false; });
  connect(plot_, &QCustomPlot::mouseMove, this,
          [this](QMouseEvent* event) { followsData_ = followsData_ && event->buttons() == Qt::NoButton; });
  connect(plot_, &QCustomPlot::mouseDoubleClick, this, [this] {
    followsData_ = true;
    fitView();
  });
  present({});
}

int TimingPlot::pointCount(Side side) const { return calls_[static_cast<size_t>(side)]->dataCount(); }

void TimingPlot::present(const SessionSnapshot& snapshot) {
  if (std::exchange(shown_, snapshot.selected) != snapshot.selected) {
    for (QCPGraph* calls : calls_) calls->data()->clear();
    followsData_ = true;
  }
  endSeconds_ = std::max(to_seconds(snapshot.info.duration_ns), 1e-3);
  addPoints(snapshot.newPoints);
  drawVerdict(snapshot, endSeconds_);
  drawSettingChanges(snapshot);

  const bool isEmpty = pointCount(Side::graph) + pointCount(Side::eager) == 0;
  placeholder_->setVisible(isEmpty);
  placeholder_->setText(shown_ == 0 ? tr("The calls of the selected function appear here.")
                                    : tr("No call of this function has returned yet."));
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) axis->setTicks(!isEmpty);
  fitView();
}

void TimingPlot::addPoints(const std::vector<storage::TimingPoint>& points) {
  std::array<QVector<QCPGraphData>, 2> bySide;
  for (const auto& [startNs, runNs, side] : points) {
    bySide[static_cast<size_t>(side)].append({to_seconds(startNs), to_seconds(std::max<int64_t>(runNs, 1))});
  }
  for (size_t side = 0; side < calls_.size(); ++side) {
    calls_[side]->data()->add(bySide[side]);
    while (calls_[side]->dataCount() > mostPointsPerSide) halve(*calls_[side]);
  }
}

void TimingPlot::drawVerdict(const SessionSnapshot& snapshot, double endSeconds) {
  margin_->data()->clear();
  eagerMedian_->data()->clear();
  const auto busiest = std::ranges::find_if(
      snapshot.entries, [](const storage::EntryRow& entry) { return entry.verdict.has_value(); });
  if (busiest == snapshot.entries.end()) return;
  const Decided& verdict = busiest->verdict.value();
  eagerMedian_->setData({0, endSeconds}, QVector<double>(2, to_seconds(verdict.eager_ns)));

  // A step for each coefficient that has been in force.
  SessionSnapshot soFar;
  const auto addStep = [&](double seconds) {
    margin_->addData(
        seconds, to_seconds(verdict.graph_ns) * (1 + soFar.settingsFor(snapshot.selectedStats()).adj_coef));
  };
  addStep(0);
  for (const storage::TimedSetting& setting : snapshot.settings) {
    if (setting.change.assignment.name != "adj_coef") continue;
    soFar.settings.push_back(setting);
    addStep(to_seconds(setting.time_ns));
  }
  addStep(endSeconds);
  margin_->setLineStyle(QCPGraph::lsStepLeft);
}

void TimingPlot::drawSettingChanges(const SessionSnapshot& snapshot) {
  for (QCPAbstractItem* marker : std::exchange(markers_, {})) plot_->removeItem(marker);
  const FunctionStats* function = snapshot.selectedStats();
  double labelledAt = HUGE_VAL;
  for (size_t position = snapshot.settings.size();
       function != nullptr && position-- > 0 && markers_.size() < 2 * mostMarkers;) {
    const auto& [assignment, origin] = snapshot.settings[position].change;
    const double seconds = to_seconds(snapshot.settings[position].time_ns);
    // Dragging a slider leaves a burst of changes, of which the last one matters.
    const bool isCrowded = labelledAt - seconds < 0.03 * endSeconds_;
    if (origin != Origin::live || isCrowded ||
        !scope_covers(assignment.function, function->module, function->name)) {
      continue;
    }
    labelledAt = seconds;

    auto* line = new QCPItemStraightLine(plot_);
    line->point1->setCoords(seconds, 1e-6);
    line->point2->setCoords(seconds, 1);
    line->setPen({palette().color(QPalette::PlaceholderText), 1, Qt::DotLine});
    auto* label = new QCPItemText(plot_);
    label->position->setTypeY(QCPItemPosition::ptAxisRectRatio);
    label->position->setCoords(seconds, 0.01);
    label->setRotation(-90);
    label->setBrush(palette().base());
    label->setPadding({3, 0, 3, 2});
    label->setPositionAlignment(Qt::AlignRight | Qt::AlignBottom);
    label->setColor(palette().color(QPalette::Text));
    label->setText(QString::fromStdString(assignment.name + " = " + assignment.value));
    markers_.insert(markers_.end(), {line, label});
  }
}

void TimingPlot::fitView() {
  if (followsData_) plot_->xAxis->setRange(0, endSeconds_ * 1.01);
  QCPRange times(1e-6, 1e-3);
  bool hasTimes = false;
  for (const QCPGraph* graph : {calls_[0], calls_[1], margin_}) {
    bool found = false;
    const QCPRange own = graph->getValueRange(found, QCP::sdPositive);
    if (found) times = std::exchange(hasTimes, true) ? times.expanded(own) : own;
  }
  plot_->yAxis->setRange(times.lower / 1.6, times.upper * 1.6);
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

}  // namespace jitscope::views
