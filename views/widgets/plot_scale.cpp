#include "views/widgets/plot_scale.h"

#include <QRegularExpression>
#include <algorithm>
#include <cmath>

#include "engine/settings/settings.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

QString shortCount(double value) {
  for (const auto& [size, suffix] : {std::pair(1e9, "G"), std::pair(1e6, "M"), std::pair(1e3, "k")}) {
    if (std::abs(value) >= size) return QString::number(value / size, 'g', 3) + suffix;
  }
  return QString::number(value, 'g', 3);
}

std::pair<double, double> fittedRange(const Plot& plot, bool isX) {
  const Plot::Axis& axis = isX ? plot.x : plot.y;
  if (axis.range) return *axis.range;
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
    if (!isX && series.style == Plot::Series::Style::bars) include(0.7);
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
    low -= size * (isX || plot.series[0].style != Plot::Series::Style::bars ? 0.05 : 0);
  }
  return axis.isLogarithmic ? std::pair(std::exp(low), std::exp(high)) : std::pair(low, high);
}

double roundStep(double rough, Plot::Unit unit) {
  if (unit == Plot::Unit::bytes) return std::exp2(std::ceil(std::log2(rough * 0.8)));
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * power >= rough * 0.8) return multiple * power;
  }
  return 10 * power;
}

std::vector<double> valuesByDecade(double lower, double upper, int most) {
  const double decades = std::log10(upper / lower);
  const int stride = static_cast<int>(std::ceil(decades / (most + 1)));
  const QList<double> multiples = decades * 3 <= most + 2   ? QList<double>{1, 2, 5}
                                  : decades * 2 <= most + 1 ? QList<double>{1, 3}
                                                            : QList<double>{1};
  std::vector<double> values;
  for (int power = static_cast<int>(std::floor(std::log10(lower))); power <= std::log10(upper);
       power += stride) {
    for (const double multiple : multiples) values.push_back(multiple * std::pow(10, power));
  }
  return values;
}

QString tickLabel(const Plot::Axis& axis, double value, double step) {
  static const QRegularExpression needlessZeros(R"(\.0+(?= )|(?<=\.\d)0+(?= ))");
  if (!axis.labels.isEmpty()) return valueText(axis, value);
  if (axis.unit == Plot::Unit::moment) return momentText(value, step);
  if (axis.unit == Plot::Unit::bytes) return valueText(axis, value).remove(needlessZeros);
  if (axis.unit == Plot::Unit::duration) {
    return durationText(std::abs(value) < 1e-3 ? 0 : value).remove(needlessZeros);
  }
  return value == std::floor(value) || !axis.isLogarithmic ? shortCount(value) : QString();
}

}  // namespace

PlotScale PlotScale::fitting(const Plot& plot, Qt::Orientation orientation) {
  const bool isX = orientation == Qt::Horizontal;
  const bool isLogarithmic = (isX ? plot.x : plot.y).isLogarithmic;
  const auto [lower, upper] = fittedRange(plot, isX);
  const bool isUsable = std::isfinite(upper - lower) && lower < upper && (lower > 0 || !isLogarithmic);
  return {isUsable ? lower : 1, isUsable ? upper : 10, isLogarithmic};
}

double PlotScale::pixelOf(double value) const {
  // Qt's rasteriser overflows further out.
  constexpr double farthest = 1e6;
  const double share = isLogarithmic ? std::log(std::max(value, 1e-300) / lower) / std::log(upper / lower)
                                     : (value - lower) / (upper - lower);
  return std::clamp(from + share * (to - from), -farthest, farthest);
}

double PlotScale::valueAt(double pixel) const {
  const double share = (pixel - from) / (to - from);
  return isLogarithmic ? lower * std::pow(upper / lower, share) : lower + share * (upper - lower);
}

std::vector<PlotScale::Tick> PlotScale::ticks(const Plot::Axis& axis, int most) const {
  most = std::max(2, most);
  const double step = roundStep((upper - lower) / most, axis.unit);
  std::vector<double> values;
  if (!axis.labels.isEmpty()) {
    for (int label = 0; label < axis.labels.size(); ++label) values.push_back(label);
  } else if (isLogarithmic && upper / lower >= 4) {
    values = valuesByDecade(lower, upper, most);
  } else {
    for (int tick = 0; tick <= 2 * most; ++tick) values.push_back((std::ceil(lower / step) + tick) * step);
  }
  std::vector<Tick> found;
  for (const double value : values) {
    if (contains(value)) found.push_back({value, tickLabel(axis, value, step)});
  }
  return found;
}

QString valueText(const Plot::Axis& axis, double value) {
  if (!axis.labels.isEmpty()) return axis.labels.value(qRound(value));
  if (axis.unit == Plot::Unit::moment) return momentText(value);
  if (axis.unit == Plot::Unit::bytes) return textOf(format_bytes(std::llround(value)));
  return axis.unit == Plot::Unit::duration ? durationText(value) : countText(std::llround(value));
}

}  // namespace jitscope::views
