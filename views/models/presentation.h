#pragma once

#include <QColor>
#include <QLocale>
#include <QString>
#include <optional>
#include <string_view>

#include "engine/core/clock.h"
#include "engine/policy/events.h"

/// How values look, in every view.
namespace jitscope::views {

/// Blue and orange stay apart for the colour-blind, on light and dark backgrounds.
inline QColor sideColour(Side side) {
  return side == Side::graph ? QColor(0x1f, 0x77, 0xd0) : QColor(0xe6, 0x82, 0x0e);
}

inline QColor verdictColour(std::string_view verdict) {
  if (verdict == "graph" || verdict == "inlined") return sideColour(Side::graph);
  if (verdict == "mixed") return {0x9b, 0x6f, 0xb5};
  return verdict == "eager" ? sideColour(Side::eager) : QColor(0xa8, 0xa8, 0xa8);
}

inline QString unknownText() { return QStringLiteral("–"); }
inline QString countText(int64_t count) { return QLocale(QLocale::English).toString(qlonglong{count}); }

inline QString durationText(const std::optional<double>& seconds) {
  return seconds ? QString::fromStdString(format_duration(*seconds)) : unknownText();
}

inline QString nanosecondsText(int64_t nanoseconds) { return durationText(to_seconds(nanoseconds)); }

inline QString speedupText(const std::optional<double>& speedup) {
  return speedup ? QString::number(*speedup, 'f', 2) + QStringLiteral("×") : unknownText();
}

}  // namespace jitscope::views
