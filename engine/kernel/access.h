#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/dtype.h"
#include "engine/core/size.h"

namespace jitscope {

/// The id of the graph value that owns it; buffers that scheduling adds come after.
using BufferId = uint32_t;
using Extents = Sizes;

/// Which item of a buffer an iteration touches: `offset + dot(iteration, strides)`, in bytes.
struct Access {
  BufferId buffer = 0;
  DType dtype = DType::float64;
  Size offset;
  /// One for each enclosing loop, outermost first.
  Sizes strides;
  /// Added once for each chunk number; only partial results have one.
  Size chunk_stride;
  /// The last operand of its statement adds to the offset, so it may touch any item.
  bool is_indirect = false;

  auto operator<=>(const Access&) const = default;
};

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] bool overlaps(const ByteRange& other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] ByteRange joined(const ByteRange& other) const;
  [[nodiscard]] int64_t bytes() const { return end - begin; }
};

/// The bytes touched while the loops before `depth` are at their first iteration, counted from `origin`.
/// Nothing if that depends on the run.
std::optional<ByteRange> footprint(const Access& access, const Extents& extents, size_t depth,
                                   const Size& origin);

enum class Storage : uint8_t {
  unused,
  input,      ///< The caller's.
  output,     ///< Handed to the caller.
  temporary,  ///< Lives from one step of a block to another.
  lasting,    ///< Read by another block, or by the caller after an exit.
  scratch,    ///< Private to a thread, and reused by every iteration of a loop.
  passed,     ///< Exists a chunk at a time. See Trailing.
};

struct Buffer {
  Storage storage = Storage::unused;
  Size bytes;
  /// A scalar that is set in one place and never viewed. Its memory only passes it to kernels and exits.
  bool fits_register = false;
  /// A jump may exchange its memory for another's.
  bool changes_hands = false;
  /// A scalar that the host holds, and gives to a device's tasks as a number.
  bool is_passed_by_value = false;
  /// Where it starts in the run's block of temporaries on the CPU, if it is there.
  std::optional<int64_t> arena_offset;

  /// Whether the run allocates it on the way.
  [[nodiscard]] bool is_dynamic() const {
    return (storage == Storage::temporary || storage == Storage::lasting) && !bytes.is_constant();
  }
};

}  // namespace jitscope
