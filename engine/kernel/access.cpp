#include "engine/kernel/access.h"

#include <algorithm>

namespace jitscope {

ByteRange ByteRange::joined(const ByteRange& other) const {
  return {std::min(begin, other.begin), std::max(end, other.end)};
}

ByteRange footprint(const Access& access, const Extents& extents, size_t depth) {
  ByteRange range{access.offset, access.offset + item_bytes(access.dtype)};
  for (size_t loop = depth; loop < extents.size(); ++loop) {
    const int64_t reach = access.strides[loop] * (extents[loop] - 1);
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

}  // namespace jitscope
