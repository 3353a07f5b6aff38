#pragma once

#include <map>

#include "views/analysis/line_notes.h"
#include "views/analysis/source_times.h"
#include "views/widgets/code_view.h"

namespace jitscope::views {

struct SourceMargins {
  QStringList titles;
  std::map<int, CodeView::Margin> lines;
};

/// What a note is called, and its mark.
std::pair<QString, std::optional<Meaning>> kindOf(const LineNote& note);

/// With `perCall`, each side's time is divided by that function's calls on that side.
SourceMargins marginsOf(const SourceTimes& times, const std::vector<LineNote>& notes,
                        const FunctionStats* perCall);

}  // namespace jitscope::views
