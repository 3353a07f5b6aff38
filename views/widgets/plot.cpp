#include "views/widgets/plot.h"

#include <QObject>

#include "views/models/presentation.h"

namespace jitscope::views {

QString Plot::Series::shownName() const { return isPredicted ? name + QObject::tr(" (predicted)") : name; }

Plot::Series barsOf(const Distribution& distribution, int merged, const QString& name, Meaning meaning) {
  Plot::Series series{QString("%1, %2").arg(name, counted(distribution.calls(), "call")), meaning,
                      Plot::Series::Style::bars};
  if (distribution.calls() == 0) return series;
  const Distribution::Bars bars = distribution.bars(merged);
  for (size_t bar = 0; bar < bars.edges_ns.size(); ++bar) {
    series.points.push_back({bars.edges_ns[bar], bar < bars.counts.size() ? bars.counts[bar] : 0});
  }
  return series;
}

Plot overlayOf(const std::array<Distribution, 2>& distributions, const std::array<QString, 2>& names) {
  Plot plot{.x = {.unit = Plot::Unit::duration, .isLogarithmic = true},
            .y = {.title = QObject::tr("calls"), .isLogarithmic = true},
            .advice = QObject::tr("No call returned in this range.")};
  const int merged = Distribution::bins_to_merge(distributions[0], distributions[1]);
  for (const size_t side : {0, 1}) {
    const Meaning meaning = side == 0 ? Meaning::neutral : Meaning::setting;
    plot.series.push_back(barsOf(distributions[side], merged, names[side], meaning));
    if (const std::optional<double> medianNs = distributions[side].median_ns()) {
      plot.markers.push_back(
          {*medianNs, QObject::tr("%1: median %2").arg(names[side], durationText(medianNs)), meaning});
    }
  }
  return plot;
}

}  // namespace jitscope::views
