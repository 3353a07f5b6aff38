#pragma once

#include "views/widgets/plot.h"

class QCustomPlot;

namespace jitscope::views {

/// Replaces all that the canvas shows. `zoom` is a range of x that people chose.
void drawPlot(QCustomPlot& canvas, const Plot& plot, const std::optional<std::pair<double, double>>& zoom);

/// With its unit.
QString valueText(const Plot::Axis& axis, double value);

}  // namespace jitscope::views
