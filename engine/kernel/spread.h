#pragma once

#include <vector>

#include "engine/kernel/chunk.h"
#include "engine/kernel/options.h"

namespace jitscope {

/// The launches of a top-level loop, or of a scan, on a device with many threads.
///
/// The outer loops that nothing reduces over go to teams; where the top loop is reduced, its chunks do. On
/// each way from there to a statement, at most one loop goes to a team's lanes.
std::vector<Launch> spread_over_threads(Nest nest, std::vector<Buffer>& buffers,
                                        const ScheduleOptions& options);

/// Whether a team for each row would leave most of the device idle. What uses its result should then not fuse
/// with it.
bool reduces_few_long_rows(const Statement& statement, const ScheduleOptions& options);
Statement with_loop_last(Statement statement, size_t loop);
/// The loop along which a scan runs; the number of loops if it has only one step.
size_t scanned_loop(const Statement& scan);

}  // namespace jitscope
