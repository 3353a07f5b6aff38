#pragma once

#include <QKeyEvent>
#include <QWheelEvent>
#include <cmath>
#include <optional>

namespace jitscope::views {

/// One step of moving along an axis. Every plot takes the same keys.
struct Move {
  /// In widths of what is shown.
  double shift = 0;
  double scale = 1;

  static Move of(const QWheelEvent& wheel) {
    return {-wheel.angleDelta().x() / 1200.0, std::pow(0.8, wheel.angleDelta().y() / 120.0)};
  }

  static std::optional<Move> of(const QKeyEvent& press) {
    if (press.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier)) return std::nullopt;
    const int key = press.key();
    if (key == Qt::Key_W || key == Qt::Key_Plus) return Move{0, 0.7};
    if (key == Qt::Key_S || key == Qt::Key_Minus) return Move{0, 1 / 0.7};
    if (key == Qt::Key_A || key == Qt::Key_Left) return Move{-0.15};
    if (key == Qt::Key_D || key == Qt::Key_Right) return Move{0.15};
    return std::nullopt;
  }

  /// What lies at `pivot`, from 0 to 1, stays in place as it zooms.
  [[nodiscard]] std::pair<double, double> applied(double begin, double end, double pivot) const {
    const double width = end - begin;
    const double moved = begin + width * (shift + pivot * (1 - scale));
    return {moved, moved + width * scale};
  }
};

}  // namespace jitscope::views
