#pragma once

#include <QStringList>
#include <array>
#include <optional>
#include <vector>

#include "views/analysis/timings.h"
#include "views/models/theme.h"

namespace jitscope::views {

/// What a chart shows. Any thread may make one.
struct Plot {
  enum class Unit : uint8_t { count, duration, moment, bytes };

  struct Axis {
    QString title;
    Unit unit = Unit::count;
    bool isLogarithmic = false;
    /// If there are any, they stand at 0, 1, 2 and so on.
    QStringList labels;
    /// Otherwise it fits the data.
    std::optional<std::pair<double, double>> range;
  };

  struct Series {
    /// Each of the `bars` runs from its point to the next.
    enum class Style : uint8_t { line, dotted_line, bars };

    QString name;
    Meaning meaning = Meaning::neutral;
    Style style = Style::line;
    Curve points;
    bool isPredicted = false;

    [[nodiscard]] QString shownName() const;
  };

  /// A line at `x`, or a band from there to `until`.
  struct Marker {
    double x = 0;
    QString label;
    Meaning meaning = Meaning::neutral;
    std::optional<double> until;
  };

  QString title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<Marker> markers;
  /// A heat map of durations, by y and then x.
  std::vector<std::vector<double>> heat;
  /// Where the present values stand among the labels. The arrow keys move on from there.
  std::optional<Point> ringed;
  /// Shown if there is no data.
  QString advice;
};

/// The number of calls in each bar of `merged` bins.
Plot::Series barsOf(const Distribution& distribution, int merged, const QString& name, Meaning meaning);

/// Two distributions of durations with their medians: as things were, and after a change. It has no title.
Plot overlayOf(const std::array<Distribution, 2>& distributions, const std::array<QString, 2>& names);

}  // namespace jitscope::views
