#include "engine/runtime/undo.h"

#include <cstring>

namespace jitscope::undo {
namespace {

/// Calls `visit(address, bytes)` on each contiguous run under `count` iterations of loop `depth`.
template <class Visit>
void for_each_run(const Overwrite& overwrite, char* const* buffers, size_t depth, int64_t count,
                  char* address, const Visit& visit) {
  const int64_t item = item_bytes(overwrite.access.dtype);
  const int64_t stride = overwrite.access.strides[depth].evaluate(buffers);
  const bool innermost = depth + 1 == overwrite.extents.size();
  if (innermost && stride == item) return visit(address, count * item);
  for (int64_t index = 0; index < count; ++index, address += stride) {
    if (innermost) {
      visit(address, item);
    } else {
      for_each_run(overwrite, buffers, depth + 1, overwrite.extents[depth + 1].evaluate(buffers), address,
                   visit);
    }
  }
}

template <class Visit>
void for_each_run(const Kernel& kernel, const KernelCall& call, const Visit& visit) {
  for (const Overwrite& overwrite : kernel.overwrites) {
    const Access& access = overwrite.access;
    char* start = call.buffers[access.buffer] + access.offset.evaluate(call.buffers) +
                  call.begin * access.strides[0].evaluate(call.buffers);
    for_each_run(overwrite, call.buffers, 0, call.end - call.begin, start, visit);
  }
}

}  // namespace

int64_t bytes_needed(const Kernel& kernel, int64_t iterations, char* const* buffers) {
  int64_t total = 0;
  for (const Overwrite& overwrite : kernel.overwrites) {
    int64_t bytes = item_bytes(overwrite.access.dtype) * iterations;
    for (size_t depth = 1; depth < overwrite.extents.size(); ++depth) {
      bytes *= overwrite.extents[depth].evaluate(buffers);
    }
    total += bytes;
  }
  return total;
}

void save(const Kernel& kernel, const KernelCall& call, char* copy) {
  for_each_run(kernel, call, [&](const char* items, int64_t bytes) {
    std::memcpy(copy, items, bytes);
    copy += bytes;
  });
}

void restore(const Kernel& kernel, const KernelCall& call, char* copy) {
  for_each_run(kernel, call, [&](char* items, int64_t bytes) {
    std::memcpy(items, copy, bytes);
    copy += bytes;
  });
}

}  // namespace jitscope::undo
