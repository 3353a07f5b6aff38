#pragma once

#include "views/widgets/plot.h"

namespace jitscope::views {

/// Where the values of one axis of a plot lie on the screen.
struct PlotScale {
  struct Tick {
    double value = 0;
    QString label;
  };

  double lower = 0;
  double upper = 1;
  bool isLogarithmic = false;
  /// The pixels of `lower` and `upper`.
  double from = 0;
  double to = 1;

  /// It shows all the data, unless the axis has a range of its own.
  static PlotScale fitting(const Plot& plot, Qt::Orientation orientation);

  [[nodiscard]] double pixelOf(double value) const;
  [[nodiscard]] double valueAt(double pixel) const;
  [[nodiscard]] bool contains(double value) const { return lower <= value && value <= upper; }
  /// At the axis's labels, or at about `most` round values.
  [[nodiscard]] std::vector<Tick> ticks(const Plot::Axis& axis, int most) const;
};

/// With its unit.
QString valueText(const Plot::Axis& axis, double value);

}  // namespace jitscope::views
