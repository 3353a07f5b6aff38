#pragma once

#include <array>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "storage/analysis/time_use.h"

namespace jitscope::views {

struct FlameOptions {
  /// The roots are the innermost frames, and their callers follow.
  bool is_bottom_up = false;
  /// A call into a library is one frame, however deep it went.
  bool folds_libraries = true;
  /// Otherwise the lines of a function are one frame.
  bool splits_lines = true;
  /// Counts the waiting of threads other than the main ones too.
  bool shows_idle = false;
  /// Otherwise all of them.
  std::optional<storage::ThreadKey> thread;
};

/// Sampled stacks, added up by their beginnings.
struct Flame {
  struct Node {
    /// As it is shown. No two children of a node have the same.
    std::string label;
    /// The arrays or ops that took most of its time, and how many others there were.
    std::string detail;
    size_t other_details = 0;
    /// Its hottest line. One that is no line of the program's own has its caller's.
    StackFrame place;
    /// With all that follows it. The second is of the other run in a comparison.
    std::array<storage::KindTimes, 2> times;
    /// Its time. In a comparison, it has room for each part at its longer time.
    int64_t width_ns = 0;
    uint32_t parent = 0;
    uint32_t depth = 0;
    /// The widest first.
    std::vector<uint32_t> children;
  };

  /// The first stands for all, and each comes after its parent.
  std::vector<Node> nodes{Node{"all"}};
  bool is_comparison = false;

  [[nodiscard]] bool empty() const { return nodes[0].width_ns == 0; }
  /// The labels from the root down, which name a node in any later flame of the session too.
  [[nodiscard]] std::vector<std::string> path_to(uint32_t node) const;
  /// The deepest node on that path.
  [[nodiscard]] uint32_t find(const std::vector<std::string>& path) const;
};

/// Of one run, or of an earlier and a later one. Throws Cancelled.
Flame flame_of(std::span<const storage::Samples* const> runs, storage::Interval when,
               const FlameOptions& options, const std::stop_token& stop = {});

}  // namespace jitscope::views
