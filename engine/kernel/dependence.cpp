#include "engine/kernel/dependence.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace jitscope {
namespace {

struct Touch {
  const Access& access;
  const Extents& extents;

  [[nodiscard]] std::optional<ByteRange> from(size_t depth, const Touch& origin) const {
    return footprint(access, extents, depth, origin.access.offset);
  }

  /// The (stride, extent) of each loop from `depth` in that moves the address, sorted.
  [[nodiscard]] std::vector<std::pair<Size, Size>> moves_from(size_t depth) const {
    std::vector<std::pair<Size, Size>> moves;
    for (size_t loop = depth; loop < extents.size(); ++loop) {
      if (access.strides[loop] != 0) moves.emplace_back(access.strides[loop], extents[loop]);
    }
    std::ranges::sort(moves);
    return moves;
  }
};

Dependence between(const Touch& write, const Touch& other, size_t depth) {
  if (write.access.buffer != other.access.buffer) return Dependence::none;
  // Where the footprints meet at a shared loop, its strides are equal, or it would not be shared.
  for (size_t outer = 0; outer <= depth; ++outer) {
    const std::optional<ByteRange> written = write.from(outer, write);
    const std::optional<ByteRange> touched = other.from(outer, write);
    if (written && touched && !written->overlaps(*touched)) return Dependence::none;
  }
  if (write.access.dtype != other.access.dtype || write.access.is_indirect || other.access.is_indirect) {
    return Dependence::whole_loop;
  }
  if (write.extents.size() == depth || other.extents.size() == depth) return Dependence::whole_loop;
  const Size& stride = write.access.strides[depth];
  if (stride == 0 || stride != other.access.strides[depth] || write.extents[depth] != other.extents[depth]) {
    return Dependence::whole_loop;
  }
  const std::optional<ByteRange> written = write.from(depth + 1, write);
  const std::optional<ByteRange> touched = other.from(depth + 1, write);
  const bool within_one_step = written && touched && stride.is_constant() &&
                               written->joined(*touched).bytes() <= std::abs(stride.value());
  // A write never touches an item from two iterations, so neither does any part of it.
  const bool within_the_write =
      write.access.offset == other.access.offset &&
      std::ranges::includes(write.moves_from(depth + 1), other.moves_from(depth + 1));
  return within_one_step || within_the_write ? Dependence::same_iteration : Dependence::whole_loop;
}

Dependence on_write_of(const Statement& writer, const Statement& other, size_t depth) {
  Dependence strongest = Dependence::none;
  for (const Access* access : other.memory_accesses()) {
    strongest =
        std::max(strongest, between({writer.result, writer.extents}, {*access, other.extents}, depth));
  }
  return strongest;
}

}  // namespace

Dependence dependence(const Statement& first, const Statement& second, size_t depth) {
  return std::max(on_write_of(first, second, depth), on_write_of(second, first, depth));
}

}  // namespace jitscope
