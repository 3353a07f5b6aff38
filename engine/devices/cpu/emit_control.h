#pragma once

#include <string>

#include "engine/devices/cpu/host.h"
#include "engine/devices/interface/backend.h"

namespace llvm {
class Module;
}

namespace jitscope::cpu {

using ControlFunction = int64_t (*)(ControlCall* call);

/// Adds a ControlFunction to the module: the schedule's blocks, with their scalars in registers.
/// Gives Program::loop_notes.
std::string emit_control(llvm::Module& module, const std::string& name, const Schedule& schedule,
                         Effort effort, const Host& host);

}  // namespace jitscope::cpu
