#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/graph/natural_loops.h"
#include "engine/kernel/stages.h"

namespace jitscope {

/// Finds array work in a loop whose operands no iteration changes, such as `np.sin(x)` in a loop over time.
/// It stays in its place, so that it runs only if Python would run it, and later iterations skip it.
class Invariants {
 public:
  Invariants(const Graph& graph, const Lowered& lowered, const std::vector<Buffer>& buffers);

  /// Moves such work to stages of its own, which are marked `is_invariant`.
  [[nodiscard]] std::vector<Stage> set_apart(std::vector<Stage> stages, BlockId block) const;
  /// The blocks from which the innermost loop around that block is entered.
  [[nodiscard]] const std::vector<BlockId>& entries_of(BlockId block) const { return loop_of(block).entries; }

 private:
  struct Loop : NaturalLoop {
    /// What may differ from one iteration to the next.
    std::set<BufferId> changing;
  };

  void find_changing(Loop& loop, const Graph& graph, const Lowered& lowered,
                     const std::vector<Buffer>& buffers) const;
  [[nodiscard]] const Loop& loop_of(BlockId block) const { return loops_[innermost_.at(block)]; }

  std::vector<Loop> loops_;
  std::map<BlockId, size_t> innermost_;
  /// The statements and calls that write each buffer.
  std::map<BufferId, int> writers_;
};

}  // namespace jitscope
