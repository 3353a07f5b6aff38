#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/dtype.h"

namespace jitscope {

using BufferId = uint32_t;
using Extents = std::vector<int64_t>;

/// Which item of a buffer an iteration touches: `offset + dot(iteration, strides)`, in bytes.
struct Access {
  BufferId buffer = 0;
  DType dtype = DType::float64;
  int64_t offset = 0;
  /// One for each enclosing loop, outermost first.
  std::vector<int64_t> strides;
  /// Added once for each chunk number; only partial results have one.
  int64_t chunk_stride = 0;

  auto operator<=>(const Access&) const = default;
};

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] bool overlaps(const ByteRange& other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] ByteRange joined(const ByteRange& other) const;
  [[nodiscard]] int64_t bytes() const { return end - begin; }
};

/// The bytes touched while the loops before `depth` are at their first iteration.
ByteRange footprint(const Access& access, const Extents& extents, size_t depth);

enum class Storage : uint8_t {
  input,      ///< The caller's.
  output,     ///< Handed to the caller.
  temporary,  ///< Lives from one step of a call to another.
  scratch,    ///< Private to a thread, and reused by every iteration of a loop.
};

struct Buffer {
  Storage storage = Storage::temporary;
  int64_t bytes = 0;
};

}  // namespace jitscope
