#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// Any primitive but `cast` and `library`, on operands of one width. `dtype` is that of the last operand.
llvm::Value* emit_primitive(Lanes& lanes, Primitive primitive, DType dtype,
                            llvm::ArrayRef<llvm::Value*> operands);

llvm::Value* emit_cast(Lanes& lanes, llvm::Value* value, DType from, DType to);

}  // namespace jitscope::cpu
