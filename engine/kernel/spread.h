#pragma once

#include <vector>

#include "engine/kernel/chunk.h"
#include "engine/kernel/options.h"

namespace jitscope {

/// What a device with many threads does for one top-level loop.
struct SpreadLoop {
  /// The host computes these first.
  std::vector<Statement> sizes;
  std::vector<Launch> launches;
};

/// Spreads a loop, or a scan. The outer loops that nothing reduces over go to teams. On each way from there
/// to a statement, at most one loop goes to a team's lanes. Where that makes too few teams, a reduced loop is
/// cut into slices, whose partial results a later launch combines.
SpreadLoop spread_over_threads(Nest nest, std::vector<Buffer>& buffers, const ScheduleOptions& options);

/// One team runs these in turn.
Launch launch_of_one_team(std::vector<Nest> nests, const ScheduleOptions& options);

Statement with_loop_last(Statement statement, size_t loop);
/// The loop along which a scan runs; the number of loops if it has only one step.
size_t scanned_loop(const Statement& scan);

}  // namespace jitscope
