#pragma once

#include <string_view>

#include "engine/devices/cpu/lanes.h"

namespace jitscope::cpu {

/// The math functions that pay to write out, since a call spills every vector register. Null for any other,
/// and on a processor with no fused multiply-add. It may raise more flags than NumPy does, but never fewer.
llvm::Value* emit_inline_math(Lanes& lanes, std::string_view name, DType dtype, llvm::Value* x);

}  // namespace jitscope::cpu
