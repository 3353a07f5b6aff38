#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/analysis/time_use.h"
#include "storage/read/history.h"

namespace jitscope::views {

/// The sampled time of one line of a file.
struct SourceTime {
  storage::LineTime own;
  /// With the program's own functions that it calls. Each sample counts once, however deep a recursion.
  int64_t inclusive_ns = 0;

  [[nodiscard]] int64_t graph_ns() const { return own.times[TimeKind::graphs]; }
  [[nodiscard]] int64_t eager_ns() const { return own.heat_ns() - graph_ns(); }
};

struct SourceTimes {
  /// The one that was asked for, or else the hottest. Empty if no line was sampled.
  std::string file;
  /// All of the program's that were sampled.
  std::vector<std::string> files;
  std::map<int, SourceTime> lines;
  /// In this file; 0 if none was sampled.
  int hottest_line = 0;

  /// The same, in the function that starts there.
  [[nodiscard]] int hottest_line_in(int64_t first_line) const;
};

/// With `within`, only the time in that function's calls counts.
SourceTimes source_times(const storage::Samples& samples, storage::Interval when, const std::string& file,
                         const FunctionStats* within = nullptr);

}  // namespace jitscope::views
