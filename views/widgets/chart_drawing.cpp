#include "views/widgets/chart_drawing.h"

#include <qcustomplot.h>

#include "engine/settings/settings.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

using Style = Plot::Series::Style;

QString shortCount(double value) {
  for (const auto& [size, suffix] : {std::pair(1e9, "G"), std::pair(1e6, "M"), std::pair(1e3, "k")}) {
    if (std::abs(value) >= size) return QString::number(value / size, 'g', 3) + suffix;
  }
  return QString::number(value, 'g', 3);
}

/// Round values, as many as have room.
class Ticker : public QCPAxisTicker {
 public:
  Ticker(Plot::Axis axis, int most) : axis_(std::move(axis)), most_(std::max(2, most)) {
    setTickCount(most_);
  }

 protected:
  QVector<double> createTickVector(double step, const QCPRange& range) override {
    step_ = step;
    QVector<double> ticks;
    for (int label = 0; label < axis_.labels.size(); ++label) ticks << label;
    if (!ticks.isEmpty()) return ticks;
    if (!axis_.isLogarithmic || range.upper / range.lower < 4) {
      return QCPAxisTicker::createTickVector(step, range);
    }
    const double decades = std::log10(range.upper / range.lower);
    const int stride = static_cast<int>(std::ceil(decades / (most_ + 1)));
    const QList<double> multiples = decades * 3 <= most_ + 2   ? QList<double>{1, 2, 5}
                                    : decades * 2 <= most_ + 1 ? QList<double>{1, 3}
                                                               : QList<double>{1};
    for (int power = static_cast<int>(std::floor(std::log10(range.lower))); power <= std::log10(range.upper);
         power += stride) {
      for (const double multiple : multiples) ticks << multiple * std::pow(10, power);
    }
    return ticks;
  }

  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    static const QRegularExpression needlessZeros(R"(\.0+(?= )|(?<=\.\d)0+(?= ))");
    if (!axis_.labels.isEmpty()) return valueText(axis_, tick);
    if (axis_.unit == Plot::Unit::moment) return momentText(tick, step_);
    if (axis_.unit == Plot::Unit::bytes) return valueText(axis_, tick).remove(needlessZeros);
    if (axis_.unit == Plot::Unit::duration) {
      return durationText(std::abs(tick) < 1e-3 ? 0 : tick).remove(needlessZeros);
    }
    return tick == std::floor(tick) || !axis_.isLogarithmic ? shortCount(tick) : QString();
  }

  double getTickStep(const QCPRange& range) override {
    const double rough = range.size() / most_;
    if (axis_.unit == Plot::Unit::bytes) return std::exp2(std::ceil(std::log2(rough * 0.8)));
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double multiple : {1, 2, 5}) {
      if (multiple * power >= rough * 0.8) return multiple * power;
    }
    return 10 * power;
  }

 private:
  Plot::Axis axis_;
  int most_;
  double step_ = 1;
};

QCPRange fittedRange(const Plot& plot, bool isX) {
  const Plot::Axis& axis = isX ? plot.x : plot.y;
  if (axis.range) return {axis.range->first, axis.range->second};
  if (!axis.labels.isEmpty()) return {-0.5, static_cast<double>(axis.labels.size()) - 0.5};
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  const auto include = [&](double value) {
    if (axis.isLogarithmic && value <= 0) return;
    low = std::min(low, axis.isLogarithmic ? std::log(value) : value);
    high = std::max(high, axis.isLogarithmic ? std::log(value) : value);
  };
  if (!isX) include(0);
  for (const Plot::Series& series : plot.series) {
    for (const Point& point : series.points) include(isX ? point.x : point.y);
    if (!isX && series.style == Style::bars) include(0.7);
  }
  for (const Plot::Marker& marker : plot.markers) {
    if (isX && marker.until) include(*marker.until);
  }
  if (low > high) return {1, 10};
  if (const double lack = std::log(5.0) - (high - low); axis.isLogarithmic && lack > 0) {
    low -= isX ? lack / 2 : 0;
    high += isX ? lack / 2 : lack;
  }
  const double size = std::max(high - low, 1.0);
  // Room for the markers' labels.
  high += size * (isX ? 0.05 : 0.22);
  if (isX || low != 0 || axis.isLogarithmic) {
    low -= size * (isX || plot.series[0].style != Style::bars ? 0.05 : 0);
  }
  return axis.isLogarithmic ? QCPRange(std::exp(low), std::exp(high)) : QCPRange(low, high);
}

void styleAxis(QCPAxis& drawn, const Plot::Axis& axis, const QCPRange& range, int mostTicks) {
  const QCustomPlot& canvas = *drawn.parentPlot();
  drawn.setScaleType(axis.isLogarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
  drawn.setRange(range);
  drawn.setTicker(QSharedPointer<Ticker>::create(axis, mostTicks));
  drawn.setNumberFormat("g");
  drawn.setLabel(axis.title);
  drawn.setLabelPadding(2);
  drawn.setLabelFont(canvas.font());
  drawn.setLabelColor(quietColour());
  drawn.setTickLabelFont(canvas.font());
  drawn.setTickLabelColor(quietColour());
  drawn.setSubTicks(false);
  drawn.setBasePen(QPen(ruleColour()));
  drawn.setTickPen(Qt::NoPen);
  drawn.grid()->setPen(QPen(withAlpha(ruleColour(), 130), 0));
  drawn.grid()->setZeroLinePen(axis.labels.isEmpty() ? QPen(quietColour(), 0) : QPen(Qt::NoPen));
}

QCPScatterStyle::ScatterShape shapeOf(Meaning meaning) {
  if (meaning == Meaning::eager) return QCPScatterStyle::ssSquare;
  return meaning == Meaning::setting ? QCPScatterStyle::ssDiamond : QCPScatterStyle::ssCircle;
}

void addSeries(QCustomPlot& canvas, const Plot::Series& series) {
  const QColor colour = colourOf(series.meaning);
  QCPGraph* graph = canvas.addGraph();
  graph->setName(series.isPredicted ? series.name + QObject::tr(" (predicted)") : series.name);
  graph->setPen(
      QPen(colour, series.style == Style::bars ? 1 : 1.6, series.isPredicted ? Qt::DashLine : Qt::SolidLine));
  const double floor = canvas.yAxis->range().lower / 2;
  if (series.style == Style::bars) {
    graph->setLineStyle(QCPGraph::lsStepLeft);
    graph->setBrush(series.isPredicted ? QBrush(colour, Qt::BDiagPattern) : QBrush(withAlpha(colour, 110)));
    if (series.meaning == Meaning::setting) {
      // The second of two runs is an outline over the first, since both are grey.
      graph->setBrush(Qt::NoBrush);
      graph->setPen(QPen(colour, 2));
    }
    graph->addData(series.points[0].x * (1 - 1e-9), floor);
  } else if (series.style == Style::dotted_line || series.points.size() == 1) {
    graph->setScatterStyle(
        {shapeOf(series.meaning), colour, series.isPredicted ? canvas.palette().base().color() : colour, 7});
  }
  for (const Point& point : series.points) {
    graph->addData(point.x, series.style == Style::bars ? std::max(point.y, floor) : point.y);
  }
}

QCPItemText* addText(QCustomPlot& canvas, const QString& text, const QColor& colour) {
  auto* item = new QCPItemText(&canvas);
  item->setText(text);
  item->setFont(canvas.font());
  item->setColor(colour);
  return item;
}

void placeAt(QCPItemPosition& position, double x, double heightShare) {
  position.setTypeY(QCPItemPosition::ptAxisRectRatio);
  position.setCoords(x, heightShare);
}

void addMarkers(QCustomPlot& canvas, const std::vector<Plot::Marker>& markers) {
  std::vector<QRectF> taken;
  for (const Plot::Marker& marker : markers) {
    const QColor colour = colourOf(marker.meaning);
    auto* band = new QCPItemRect(&canvas);
    placeAt(*band->topLeft, marker.x, -0.01);
    placeAt(*band->bottomRight, marker.until.value_or(marker.x), 1.01);
    band->setPen(QPen(withAlpha(colour, 190), 0));
    band->setBrush(withAlpha(colour, 45));
    // A rectangle with no width is not drawn.
    auto* line = new QCPItemLine(&canvas);
    placeAt(*line->start, marker.x, 0);
    placeAt(*line->end, marker.x, 1);
    line->setPen(band->pen());
    if (marker.label.isEmpty() || !canvas.xAxis->range().contains(marker.x)) continue;
    // On the side with more room, and below any label that it would cover.
    const double pixel = canvas.xAxis->coordToPixel(std::max(marker.x, marker.until.value_or(marker.x)));
    const QSizeF size = canvas.fontMetrics().size(0, marker.label) + QSize(8, 1);
    const QRect area = canvas.axisRect()->rect();
    const bool fitsRight = pixel + size.width() < area.right() || pixel < area.center().x();
    QRectF box({fitsRight ? pixel + 1
                          : canvas.xAxis->coordToPixel(std::min(marker.x, marker.until.value_or(marker.x))) -
                                size.width(),
                area.top() + 1.0},
               size);
    while (std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(box); })) {
      box.translate(0, size.height());
    }
    if (box.top() > area.center().y()) continue;
    taken.push_back(box);
    QCPItemText* label = addText(canvas, marker.label, canvas.palette().text().color());
    label->setBrush(canvas.palette().base());
    label->setLayer("axes");
    label->position->setType(QCPItemPosition::ptAbsolute);
    label->position->setCoords(box.center());
  }
}

/// Grey, because every hue has its meaning. The slower a cell, the further it is from the background.
void addHeat(QCustomPlot& canvas, const std::vector<std::vector<double>>& heat) {
  double least = HUGE_VAL;
  double most = 0;
  for (const std::vector<double>& row : heat) {
    least = std::min(least, std::ranges::min(row));
    most = std::max(most, std::ranges::max(row));
  }
  const QPalette palette = canvas.palette();
  for (int row = 0; row < std::ssize(heat); ++row) {
    for (int column = 0; column < std::ssize(heat[row]); ++column) {
      const double share = std::log(std::max(1.0, heat[row][column]) / std::max(1.0, least)) /
                           std::max(0.2, std::log(most / std::max(1.0, least)));
      auto* cell = new QCPItemRect(&canvas);
      cell->topLeft->setCoords(column - 0.5, row + 0.5);
      cell->bottomRight->setCoords(column + 0.5, row - 0.5);
      cell->setPen(QPen(palette.base().color()));
      cell->setBrush(withAlpha(palette.text().color(), static_cast<int>(10 + 95 * share)));
      QCPItemText* label = addText(canvas, durationText(heat[row][column]), palette.text().color());
      QFont font = canvas.font();
      font.setItalic(true);
      font.setBold(heat[row][column] <= least * 1.01);
      label->setFont(font);
      label->position->setCoords(column, row);
    }
  }
}

/// The title and the legend stand above the axes, so that neither covers data.
void drawHeading(QCustomPlot& canvas, const QString& title, bool hasLegend) {
  if (canvas.plotLayout()->rowCount() == 1) {
    auto* heading = new QCPLayoutGrid;
    canvas.plotLayout()->insertRow(0);
    canvas.plotLayout()->addElement(0, 0, heading);
    canvas.plotLayout()->setRowStretchFactor(0, 1e-3);
    canvas.plotLayout()->setRowSpacing(0);
    heading->setMargins({8, 4, 8, 0});
    heading->setRowSpacing(0);
    heading->addElement(0, 0, new QCPTextElement(&canvas));
    // Beside a blank, so that its items stay together at the left.
    auto* legendRow = new QCPLayoutGrid;
    heading->addElement(1, 0, legendRow);
    legendRow->addElement(0, 0, canvas.legend);
    legendRow->addElement(0, 1, new QCPLayoutElement(&canvas));
    legendRow->setColumnStretchFactor(0, 1e-3);
    canvas.legend->setColumnSpacing(14);
    canvas.legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    canvas.legend->setMargins({2, 1, 2, 2});
    canvas.legend->setIconSize(18, canvas.fontMetrics().height() + 1);
    canvas.legend->setBorderPen(Qt::NoPen);
    canvas.legend->setBrush(Qt::NoBrush);
    canvas.axisRect()->setMinimumMargins({4, 4, 14, 2});
  }
  auto* heading = qobject_cast<QCPLayoutGrid*>(canvas.plotLayout()->element(0, 0));
  auto* text = qobject_cast<QCPTextElement*>(heading->element(0, 0));
  QFont bold = canvas.font();
  bold.setBold(true);
  text->setFont(bold);
  text->setText(QFontMetrics(bold).elidedText(title, Qt::ElideRight, canvas.width() - 24));
  text->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
  text->setTextColor(canvas.palette().text().color());
  canvas.legend->setVisible(hasLegend);
  canvas.legend->setFont(canvas.font());
  canvas.legend->setTextColor(canvas.palette().text().color());
}

}  // namespace

QString valueText(const Plot::Axis& axis, double value) {
  if (!axis.labels.isEmpty()) return axis.labels.value(qRound(value));
  if (axis.unit == Plot::Unit::moment) return momentText(value);
  if (axis.unit == Plot::Unit::bytes) return textOf(format_bytes(std::llround(value)));
  return axis.unit == Plot::Unit::duration ? durationText(value) : countText(std::llround(value));
}

void drawPlot(QCustomPlot& canvas, const Plot& plot, const std::optional<std::pair<double, double>>& zoom) {
  canvas.clearPlottables();
  canvas.clearItems();
  canvas.legend->simplify();
  canvas.setBackground(canvas.palette().base());
  styleAxis(*canvas.xAxis, plot.x, zoom ? QCPRange(zoom->first, zoom->second) : fittedRange(plot, true),
            canvas.width() / 100);
  styleAxis(*canvas.yAxis, plot.y, fittedRange(plot, false), canvas.height() / 60);
  for (const Plot::Series& series : plot.series) {
    if (!series.points.empty()) addSeries(canvas, series);
  }
  const bool hasData = canvas.graphCount() > 0 || !plot.heat.empty();
  for (QCPAxis* axis : {canvas.xAxis, canvas.yAxis}) {
    axis->setVisible(hasData);
    axis->grid()->setVisible(hasData && plot.heat.empty());
  }
  drawHeading(canvas, plot.title, canvas.graphCount() > 0);
  // Labels are placed by pixel, which needs the layout.
  for (const auto phase :
       {QCPLayoutElement::upPreparation, QCPLayoutElement::upMargins, QCPLayoutElement::upLayout}) {
    canvas.plotLayout()->update(phase);
  }
  if (hasData) {
    addMarkers(canvas, plot.markers);
    addHeat(canvas, plot.heat);
  } else {
    QCPItemText* advice = addText(canvas, plot.advice, quietColour());
    advice->position->setType(QCPItemPosition::ptAxisRectRatio);
    advice->position->setCoords(0.5, 0.45);
  }
  if (plot.ringed && !plot.heat.empty()) {
    auto* ring = new QCPItemRect(&canvas);
    const QPointF centre(canvas.xAxis->coordToPixel(plot.ringed->x),
                         canvas.yAxis->coordToPixel(plot.ringed->y));
    const QPointF corner(canvas.xAxis->coordToPixel(plot.ringed->x - 0.5) + 1,
                         canvas.yAxis->coordToPixel(plot.ringed->y + 0.5) + 1);
    ring->topLeft->setPixelPosition(corner);
    ring->bottomRight->setPixelPosition(2 * centre - corner);
    ring->setPen(QPen(colourOf(Meaning::setting), 2));
  }
  canvas.replot(QCustomPlot::rpQueuedRefresh);
}

}  // namespace jitscope::views
