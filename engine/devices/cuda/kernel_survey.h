#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/kernel/kernel.h"

namespace jitscope::cuda {

inline constexpr int64_t widest_word_bytes = 16;

/// Whether neighbouring iterations of the loop at `depth` load or store neighbouring items.
bool is_contiguous(const Instruction& step, size_t depth);
bool is_innermost(const Instruction& loop);
bool is_scan(const Instruction& loop);

/// How many iterations a thread takes at a time, so that their items move as one word.
int64_t width_of(const Instruction& loop, size_t depth);
/// How many such steps it should load before it waits for the first. Each is another copy of the body.
int64_t steps_at_once(const Instruction& loop, int64_t width);

/// For each of a kernel's `outer` loops, how many steps neighbouring threads take before they turn to the
/// next loop. All are 1, unless an array runs across the innermost loop, as in a transposed copy.
std::vector<int64_t> tiles_of(const std::vector<const Instruction*>& outer);

/// What the lanes of a team do.
class LaneSurvey {
 public:
  explicit LaneSurvey(const Kernel& kernel) { add(kernel.body, 0, nullptr, 0); }

  /// Of other scratch, each lane has a copy.
  [[nodiscard]] bool is_shared(BufferId scratch) const {
    return written_by_lanes_.contains(scratch) && users_.at(scratch).size() > 1;
  }

  /// Each loop over lanes, with its depth.
  std::vector<std::pair<const Instruction*, size_t>> loops;
  /// Whether all teams reach each barrier equally often.
  bool are_teams_in_step = true;

 private:
  void add(const std::vector<Instruction>& body, size_t depth, const Instruction* lanes, size_t lanes_depth);

  /// The loops over lanes that touch it; null for a use outside any.
  std::map<BufferId, std::set<const Instruction*>> users_;
  std::set<BufferId> written_by_lanes_;
};

}  // namespace jitscope::cuda
