#pragma once

#include <functional>
#include <string>

#include "engine/core/size.h"
#include "engine/devices/cpu/lanes.h"

/// What kernels and control code have in common.
namespace jitscope::cpu {

/// Adds a function of that many pointers, has `fill` write it, and then keeps its variables in registers.
void emit_function(llvm::Module& module, const std::string& name, llvm::Type* result, size_t pointers,
                   const Host& host, const std::function<void(llvm::Function&)>& fill);

llvm::Value* emit_size(llvm::IRBuilder<>& ir, const Size& size,
                       const std::function<llvm::Value*(Size::Symbol)>& read_symbol);

}  // namespace jitscope::cpu
