#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace jitscope {

/// The passes over the fused loop nests of one stage. Any of them may be left out.
enum class NestPass : uint8_t { distribute, contract, coalesce, unroll };

/// Every choice that scheduling makes for speed alone. The defaults are those for the CPU.
struct ScheduleOptions {
  enum class Fusion : uint8_t {
    none,  ///< For a library of operators: every task is a statement, some of them with no loops.
    within_ops,
    all,
  };

  Fusion fusion = Fusion::all;
  /// In this order.
  std::vector<NestPass> nest_passes{NestPass::contract, NestPass::coalesce, NestPass::unroll};

  /// Whether array work that no iteration of a loop changes is done only once.
  bool keeps_invariants = true;

  struct Products {
    int64_t most_tiny_terms = 512;
    /// A smaller matrix is still in the cache for its second product.
    int64_t least_reread_items = 1 << 16;
    /// Whether a product with a vector is always at least as fast in a kernel as in the library.
    bool takes_all_vectors = false;
  } products;

  struct Fuse {
    /// Sharing an operand is only a hint, and looking at every earlier reader would be quadratic.
    size_t readers_considered = 4;
    /// The time to compile a kernel grows faster than its size. Where it repeats itself, as in a loop over
    /// many arrays, smaller kernels also share their code.
    size_t most_statements = 256;
    size_t most_unrelated_statements = 48;
  } fuse;

  struct Contract {
    /// For one top-level loop.
    int64_t most_scratch_bytes = INT64_MAX;
  } contract;

  struct Unroll {
    int64_t shortest_outer_loop = 12;
    /// Keeps the compile time in bounds.
    int64_t most_unrolled_statements = 160;
    /// Rough costs, where a cheap op on a whole vector is 1.
    double assumed_lanes = 4;
    double cost_of_library_call = 16;
    double cost_of_root_or_quotient = 5;
    double cost_of_folding_lanes = 8;
    double cost_of_folding_in_memory = 5;
    double cost_of_strided_item = 1.5;
  } unroll;

  struct Trailing {
    bool is_on = true;
    /// Three handoffs and what they came from should fit in a core's own cache.
    int64_t bytes_per_handoff = 32 << 10;
    int64_t least_chunks = 8;
  } trailing;

  struct Pack {
    bool is_on = true;
    double least_rereads = 8;
    int64_t least_packed_row = 8;
    /// Fewer reads than this cost less than the launch that would copy them.
    double least_reads = 1024;
  } pack;

  struct Chunk {
    double items_per_chunk = 16'384;
    /// Slow math is worth sharing out in smaller pieces.
    double ns_per_chunk = 30'000;
    /// Below this, writing and combining a chunk's partial array would rival computing it.
    int64_t least_rows_per_partial = 64;
    /// Narrower stretches of a row cost more in prefetching than a second thread gains.
    double least_ns_per_row = 150;
    int64_t most_column_chunks = 16;
    /// Fewer are made equal, and a power of two, so that threads get like shares.
    int64_t many_chunks = 32;
  } chunk;

  struct Tile {
    int64_t bytes_for_all_tiles = 16 << 10;
    /// A multiple of `chunk_alignment`.
    int64_t longest_tile = 1024;
  } tile;

  struct Spread {
    /// An inner loop of this length fills the lanes, and its neighbours lie closer in memory.
    int64_t enough_for_lanes = 32;
    /// How many items a thread, and the largest team, ask memory for before they wait for the first.
    int64_t items_of_a_thread = 16;
    int64_t items_of_a_block = 4096;
    /// So many must be asked for at once to keep the memory of a large GPU busy.
    int64_t items_to_fill_device = 1 << 21;
    /// These stay in its cache.
    int64_t few_items = 1 << 18;
    /// One team can still combine their results in a few microseconds.
    int64_t most_slices = 16'384;
    /// For slices whose results accumulate in memory.
    int64_t least_rows_per_partial = 8;
    /// Loops up to this size cost less than their launch, so one team runs several of them in turn.
    int64_t most_items_of_tiny_loop = 2048;
    int64_t most_items_of_tiny_nest = 256;
  } spread;

  /// The defaults for a device other than the CPU.
  static ScheduleOptions for_device(Fusion fusion) {
    return {.fusion = fusion,
            .nest_passes = {NestPass::distribute, NestPass::contract, NestPass::coalesce, NestPass::unroll},
            .products = {.takes_all_vectors = true},
            // What a team's share of the device's fast memory can hold.
            .contract = {.most_scratch_bytes = 32 << 10}};
  }
};

}  // namespace jitscope
