#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace jitscope::cpu {

/// For control code: drops repeated arithmetic and checks, and turns short branches into selects.
void simplify_scalar_code(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace jitscope::cpu
