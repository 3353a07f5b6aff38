#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "views/models/scene.h"
#include "views/models/theme.h"

namespace jitscope::views {

/// The pixels across a range. Lanes need no finer detail.
struct PixelGrid {
  storage::Interval view;
  int columns = 1;

  [[nodiscard]] double pixelNs() const { return static_cast<double>(view.end_ns - view.begin_ns) / columns; }
  [[nodiscard]] double positionOf(int64_t timeNs) const {
    return (static_cast<double>(timeNs) - static_cast<double>(view.begin_ns)) / pixelNs();
  }
  /// The nearest, for a time outside the range.
  [[nodiscard]] int columnOf(int64_t timeNs) const {
    return static_cast<int>(std::clamp(positionOf(timeNs), 0.0, columns - 1.0));
  }
  [[nodiscard]] int64_t timeOf(int column) const {
    return view.begin_ns + static_cast<int64_t>(column * pixelNs());
  }
};

/// One row of a TimeCanvas, made for one range and width, on any thread.
struct Lane {
  struct Detail {
    QString tip;
    Target target;
  };

  struct Bar {
    enum class Style : uint8_t { solid, faint, outlined, dashed_top, underline };

    int64_t beginNs = 0;
    int64_t endNs = 0;
    Meaning meaning = Meaning::neutral;
    /// For `describe`.
    uint32_t item = 0;
    Style style = Style::solid;
    /// Shares of the lane's height, from its foot.
    float low = 0;
    float high = 1;
    QString text;
  };

  struct Mark {
    int64_t timeNs = 0;
    Meaning meaning = Meaning::neutral;
    uint32_t item = 0;
  };

  QString label;
  /// A second line, where the lane is tall enough.
  QString note;
  /// In lines of text.
  double height = 1.4;
  /// Tall lanes share the room that is left over.
  double stretch = 0;
  bool startsGroup = false;
  bool isSelected = false;
  /// What a click on the label picks.
  Detail own;
  std::vector<Bar> bars;
  std::vector<Mark> marks;
  std::function<Detail(uint32_t item)> describe;
};

struct LegendItem {
  QString text;
  Meaning meaning = Meaning::neutral;
  /// Otherwise it is a mark.
  std::optional<Lane::Bar::Style> bar;
};

}  // namespace jitscope::views
