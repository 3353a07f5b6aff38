#pragma once

#include <llvm/IR/Function.h>

namespace jitscope::cpu {

/// Cuts each strict floating-point op into ops of one register. Left to do that itself, LLVM 19 crashes on
/// some and never finishes others.
void fit_strict_ops_to_registers(llvm::Function& function, unsigned register_bytes);

}  // namespace jitscope::cpu
