#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// What becomes one kernel. If it has a `chunk_extent`, its last nest is the loop that is cut into chunks.
struct Launch {
  std::vector<Nest> nests;
  int64_t chunk_extent = 0;
  /// Where the run must put the number of chunks, if only it knows, and a later launch needs it.
  std::optional<BufferId> chunk_count;
  /// If not 0, that loop is one chunk, but the only loop in it may be cut into chunks of this extent. So may
  /// the nests before it, which give the starting values of its columns.
  int64_t column_extent = 0;
  /// On a device, how many teams share the loop that `is_sliced`.
  Size slices = 1;
};

/// A chunked innermost loop is cut only at multiples of this, so that no vector straddles two chunks.
inline constexpr int64_t chunk_alignment = 64;

/// Cuts a top-level loop into cache-sized chunks. A reduction over that loop gets a partial result a chunk,
/// and a second launch that combines them; one that must take its items in turn is cut across its columns
/// instead. Results that accumulate in memory get their starting values.
std::vector<Launch> cut_into_chunks(Nest loop, std::vector<Buffer>& buffers,
                                    const ScheduleOptions::Chunk& options);

/// Only gives the starting values.
std::vector<Nest> with_starting_values(std::vector<Nest> nests, size_t depth = 0);

/// A reduction of nothing still has a chunk, which gives its identity.
constexpr int64_t count_chunks(int64_t extent, int64_t chunk_extent) {
  return extent <= chunk_extent ? 1 : (extent + chunk_extent - 1) / chunk_extent;
}

}  // namespace jitscope
