#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

/// Complex arithmetic by the formulas of NumPy's loops, so that the same items overflow or become NaN.
namespace jitscope::cpu {

struct ComplexParts {
  llvm::Value* real;
  llvm::Value* imaginary;
};

llvm::Value* join_complex(Lanes& lanes, ComplexParts parts);
llvm::Value* emit_complex_primitive(Lanes& lanes, Primitive primitive, DType dtype,
                                    llvm::ArrayRef<llvm::Value*> operands);
llvm::Value* emit_cast_to_complex(Lanes& lanes, llvm::Value* value, DType from, DType to);

}  // namespace jitscope::cpu
