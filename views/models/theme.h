#pragma once

#include <QColor>
#include <QPalette>
#include <QPixmap>
#include <string_view>

#include "engine/records/ids.h"
#include "engine/records/samples.h"
#include "engine/records/status.h"

class QPainter;

/// Each colour and shape has one meaning everywhere. What is predicted is dashed, hatched or in italics.
namespace jitscope::views {

enum class Meaning : uint8_t {
  graph,
  eager,
  compile,
  miss,
  eviction,
  setting,
  neutral,
  library,
  native,
  import
};

constexpr Meaning meaningOf(Side side) { return side == Side::graph ? Meaning::graph : Meaning::eager; }
Meaning meaningOf(TimeKind kind);
Meaning meaningOfVerdict(Verdict verdict);

QPalette themePalette(bool isDark);
bool isDarkTheme();
QColor colourOf(Meaning meaning);
QColor withAlpha(QColor colour, int alpha);
/// For text that matters less, and for rules between things.
QColor quietColour();
QColor ruleColour();

void paintMark(QPainter& painter, Meaning meaning, QPointF centre, double radius);
QPixmap markPixmap(Meaning meaning);

}  // namespace jitscope::views
