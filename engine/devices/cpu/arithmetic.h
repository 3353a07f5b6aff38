#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// Any primitive but `cast` and `library`, on operands of one width. `dtype` is that of the last operand.
llvm::Value* emit_primitive(Lanes& lanes, Primitive primitive, DType dtype,
                            llvm::ArrayRef<llvm::Value*> operands);

/// Fused wherever the processor can.
llvm::Value* multiply_add(Lanes& lanes, llvm::Value* x, llvm::Value* y, llvm::Value* addend);

llvm::Value* emit_cast(Lanes& lanes, llvm::Value* value, DType from, DType to);

}  // namespace jitscope::cpu
