#pragma once

#include <string>

#include "engine/devices/cpu/host.h"
#include "engine/devices/interface/backend.h"

namespace llvm {
class Module;
}

namespace jitscope::cpu {

/// It is given Kernel::buffers, so that the same loops are the same code in any graph.
using KernelFunction = void (*)(const KernelCall* call, const BufferId* buffers);

/// Adds a KernelFunction to the module, with its innermost loops already written as vector code.
void emit_kernel(llvm::Module& module, const std::string& name, const Kernel& kernel, Variant variant,
                 const Host& host);

}  // namespace jitscope::cpu
