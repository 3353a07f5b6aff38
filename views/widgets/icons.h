#pragma once

#include <QIcon>

namespace jitscope::views {

enum class Glyph : uint8_t { play, pause, stop, again, previous, next, end, home, open, whole };

/// Drawn when it is needed, so it suits any theme and density.
QIcon iconOf(Glyph glyph);

}  // namespace jitscope::views
