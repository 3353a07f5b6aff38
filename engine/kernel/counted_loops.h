#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "engine/kernel/schedule.h"

namespace jitscope {

/// How a scalar changes over a stretch of a CountedLoop.
enum class Trend : uint8_t {
  fixed,
  /// An int64 to which each iteration adds the same.
  linear,
  /// An int64 of which only the sign is fixed, as in a test for overflow.
  same_sign,
  free,
};

/// An innermost loop of scalar work, with a counter that ends it.
///
/// A comparison of linear values changes its answer at most twice. So the loop falls into a few *stretches*
/// of iterations in which no such answer changes. In a stretch, a bounds check needs testing only once, a
/// negative index wraps always or never, and addresses advance by strides.
struct CountedLoop {
  /// The head first, and each block after those that lead to it.
  std::vector<BlockId> blocks;
  /// The parameters of the head that are counters, with their steps.
  std::map<BufferId, Size> counters;
  /// For each block, the first that runs in just the same iterations.
  std::map<BlockId, BlockId> runs_with;
  /// The blocks that run in every iteration of a stretch, or in none.
  std::set<BlockId> decided;
  /// The statements that no check or exit comes before, other than on fixed values. Only their items are
  /// known to be in bounds at the start of a stretch, since a view's length may depend on the data.
  std::set<const Statement*> unguarded;
  /// The buffers that it stores to.
  std::set<BufferId> written;
  /// Of the scalars that it defines. All others are fixed.
  std::map<BufferId, Trend> trends;
  /// Fixed and linear integers in terms of earlier ones, so that those which are computed twice look alike.
  std::map<BufferId, Size> forms;

  [[nodiscard]] BlockId head() const { return blocks[0]; }
  [[nodiscard]] bool has_block(BlockId block) const;
  [[nodiscard]] bool is_left_by(const Branch& branch) const;
  [[nodiscard]] Trend trend_of(BufferId scalar) const;
  [[nodiscard]] Trend trend_of(const Size& size) const;
  /// Whether its value in every iteration is known at the start of the stretch.
  [[nodiscard]] bool is_foreseen(BufferId scalar) const { return trend_of(scalar) <= Trend::linear; }
  [[nodiscard]] Size form_of(const Size& size) const;
  /// Nothing unless the access advances by a stride.
  [[nodiscard]] std::optional<Size> linear_offset(const Access& access) const;
};

/// Those of at most `most_steps` statements and tests.
std::vector<CountedLoop> find_counted_loops(const Schedule& schedule, size_t most_steps);

/// Whether it is a scalar, and not an item of an array.
bool is_scalar_value(const Schedule& schedule, const Operand& operand);
std::vector<BlockId> successors_of(const Schedule::Block& block);

}  // namespace jitscope
