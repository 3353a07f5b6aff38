#pragma once

#include <optional>

#include "engine/devices/cpu/host.h"
#include "engine/kernel/kernel.h"

/// What decides how one loop of a kernel is written.
namespace jitscope::cpu {

/// The fewest lanes of a vector that holds so many items.
unsigned padded_width(int64_t items);
/// Only innermost loops are spread over lanes.
unsigned width_of(const Instruction& loop, const Host& host);
/// The lanes of a step of its unrolled form, or `width_of` if it has none.
unsigned unrolled_width_of(const Instruction& loop, const Host& host);
/// If that step of the loop only counts the true items of a mask, the mask.
std::optional<Register> counted_mask(const Instruction& loop, const Instruction& step);
/// Whether it only copies items that lie side by side, and enough of them to call `memmove`.
bool is_long_copy(const Instruction& loop);
/// The step of an `any` or an `all`, if the loop has no other effect, and so may end once that is decided.
const Instruction* deciding_step(const Instruction& loop);

}  // namespace jitscope::cpu
