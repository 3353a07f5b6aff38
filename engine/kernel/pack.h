#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Whether neighbouring iterations of that loop touch items that lie apart, so that each is moved alone.
bool is_strided(const Access& access, size_t loop);

/// Whether the loops outside `loop` go over the same items often enough to pay for a copy of them.
bool is_reread(const Access& access, const Extents& extents, size_t loop,
               const ScheduleOptions::Pack& options);

/// Points strided operands that a top-level loop only reads, and reads many times, at dense copies. Returns
/// the nests that make those, which must run first.
std::vector<Nest> pack_operands(Nest& loop, std::vector<Buffer>& buffers,
                                const ScheduleOptions::Pack& options);

}  // namespace jitscope
