#include "engine/kernel/access.h"

#include <algorithm>

namespace jitscope {

ByteRange ByteRange::joined(const ByteRange& other) const {
  return {std::min(begin, other.begin), std::max(end, other.end)};
}

std::optional<ByteRange> footprint(const Access& access, const Extents& extents, size_t depth,
                                   const Size& origin) {
  const Size start = access.offset - origin;
  if (access.is_indirect || !start.is_constant()) return std::nullopt;
  ByteRange range{start.value(), start.value() + item_bytes(access.dtype)};
  for (size_t loop = depth; loop < extents.size(); ++loop) {
    const Size reach = access.strides[loop] * (extents[loop] - 1);
    if (!reach.is_constant()) return std::nullopt;
    (reach.value() < 0 ? range.begin : range.end) += reach.value();
  }
  return range;
}

}  // namespace jitscope
