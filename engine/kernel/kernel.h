#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/kernel_schedule.h"
#include "engine/graph/graph.h"
#include "engine/kernel/statement.h"

namespace jitscope {

using Register = uint32_t;

/// One step of a kernel, on single items. A device chooses which loops to spread over lanes or threads.
struct Instruction {
  enum class Kind : uint8_t {
    loop,
    constant,
    position,  ///< The int64 that `access` would give as an address.
    load,      ///< An indirect access takes its further offset from the last operand.

    map,
    store,
    accumulate,  ///< Folds its operand over the loops from `first_loop` in, then writes `access`.
    call,        ///< Runs `function`'s loop over one tile of `sources`, its inputs and then its outputs.
  };

  Kind kind = Kind::map;
  DType dtype = DType::float64;
  Register result = 0;
  std::vector<Register> operands;
  Scalar constant;
  Access access;
  Primitive primitive = Primitive::copy;
  LibraryFunction function;
  /// Set if it can warn.
  std::optional<SiteId> site;

  Reduction reduction = Reduction::sum;
  size_t first_loop = 0;
  /// Whether the accumulated value is folded into what `access` holds, or replaces it.
  bool folds_into_memory = false;
  FoldOrder order;
  /// Of the loops that it is folded over.
  Extents folded_extents;
  /// Where in the scratch a pairwise sum keeps its state and its waiting items.
  int64_t scratch_offset = 0;
  /// What a call, or a sum of pieces, reads straight from memory.
  std::vector<Access> sources;

  Size extent;
  /// Each iteration must end before the next begins.
  bool is_in_order = false;
  /// The loop covers only the launch's range of iterations, or on a device its team's slice.
  bool is_chunked = false;
  /// If not 0, the loop takes this many iterations at a time. Its body is then calls, and loops over that
  /// tile, which count as this same loop in accesses.
  int64_t tile_extent = 0;
  Spread spread = Spread::serial;
  std::vector<Instruction> body;
};

/// Memory that a kernel reads and then overwrites, and that a second run would need as it was.
struct Overwrite {
  Access access;
  Extents extents;
};

/// A fused loop nest. Its chunks are independent, and depend on the shapes alone, never on thread counts.
struct Kernel {
  std::vector<Instruction> body;
  Register registers = 0;
  /// Of the chunked loop; 1 if there is none.
  Size extent = 1;
  int64_t chunk_extent = 1;
  /// See Launch.
  std::optional<BufferId> chunk_count;
  Size slices = 1;
  std::map<BufferId, int64_t> scratch_offsets;
  int64_t scratch_bytes = 0;
  /// Scratch buffers that hold one tile, with the bytes of an item. Accesses count from the start of the
  /// loop.
  std::map<BufferId, int64_t> tiles;
  /// See Trailing.
  std::map<BufferId, std::pair<int64_t, int64_t>> passed;
  /// Every buffer but scratch that it touches, those of its symbols included.
  std::vector<BufferId> buffers;
  std::vector<BufferId> symbols;
  std::vector<Overwrite> overwrites;
  /// Each of those items is stored once. So the kernel copies it aside just before, in the layout of
  /// `undo::save`, and memory is not walked twice.
  bool saves_as_it_goes = false;
  /// The site and origin of each statement that was fused into it.
  std::vector<std::pair<SiteId, BufferId>> origins;
  /// A guess at what each of them costs, by which a profile shares the kernel's time among them.
  std::vector<double> origin_costs;
  bool can_warn = false;
  /// False if it only moves floats, or has none, so that the processor's flags need no look.
  bool may_raise_flags = true;
  /// Set if all that it computes is one arithmetic op. Its flags are then that op's, and need no second run.
  std::optional<SiteId> sole_site;
  /// Numbers of items, each with the nanoseconds that one takes. A rough guide, never shown as a time.
  std::vector<std::pair<Size, double>> work;
  KernelSchedule schedule;

  [[nodiscard]] bool may_be_cut() const { return extent != chunk_extent; }
};

/// A line an instruction, with loops indented.
std::string to_string(const Kernel& kernel, const std::vector<Site>& sites);

}  // namespace jitscope
