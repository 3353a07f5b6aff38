#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// Calls a function from Host::vector_function as often as the current width needs.
llvm::Value* emit_vector_call(Lanes& lanes, void* function, unsigned bytes, DType dtype,
                              llvm::ArrayRef<llvm::Value*> operands);

/// Runs NumPy's loop on the active lanes, through the stack. A scalar operand gets stride 0, as in NumPy.
llvm::Value* emit_borrowed_loop(Lanes& lanes, const LibraryFunction& function,
                                llvm::ArrayRef<llvm::Value*> operands, llvm::ArrayRef<DType> dtypes,
                                DType result);

}  // namespace jitscope::cpu
