#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/read/code_reader.h"
#include "storage/read/history.h"
#include "views/analysis/figures.h"

namespace jitscope::views {

/// What happened at a line of source.
struct LineNote {
  enum class Kind : uint8_t { function, kernel, callback, graph_break, fallback, miss };

  Kind kind = Kind::function;
  std::string file;
  int line = 0;
  /// Of a kernel: every line in that file that was fused into it.
  std::vector<int> fused_lines;
  /// The mean for one call, run or visit, if it was measured.
  std::optional<double> time_ns;
  std::string text;
  std::string remedy;
};

/// `graphs` are those of one of the function's entries, and `figures` are its own.
std::vector<LineNote> notes_on(storage::SessionReader& session, const storage::History& history,
                               const Figures& figures, const std::vector<storage::GraphPart>& graphs,
                               storage::Interval when);

}  // namespace jitscope::views
