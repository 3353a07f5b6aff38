#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// The address of a copy of the items, side by side.
llvm::Value* stack_array(Lanes& lanes, llvm::ArrayRef<llvm::Value*> items);

/// Calls a function from Host::vector_function as often as the current width needs.
llvm::Value* emit_vector_call(Lanes& lanes, void* function, unsigned bytes, DType dtype,
                              llvm::ArrayRef<llvm::Value*> operands);

struct LoopArgument {
  llvm::Value* address = nullptr;
  int64_t item_bytes = 0;
};

/// Runs NumPy's loop on `count` items that lie side by side. The outputs follow the inputs.
void emit_loop_call(Lanes& lanes, const LibraryFunction& function, llvm::ArrayRef<LoopArgument> arguments,
                    llvm::Value* count);

/// Runs it on the active lanes, through the stack.
llvm::Value* emit_borrowed_loop(Lanes& lanes, const LibraryFunction& function,
                                llvm::ArrayRef<llvm::Value*> operands, llvm::ArrayRef<DType> dtypes,
                                DType result);

}  // namespace jitscope::cpu
