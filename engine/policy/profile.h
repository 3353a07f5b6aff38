#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/kernel_schedule.h"
#include "engine/records/advice.h"
#include "engine/records/function_info.h"

namespace jitscope {

/// A tuning profile. storage/profile/profile_file.h reads and writes one.
struct Profile {
  struct Function {
    /// With or without its module.
    std::string name;
    /// The versions that were measured. Empty fits any, as does empty `hardware`.
    std::vector<std::string> code;
    Advice advice;
  };

  std::string hardware;
  std::vector<Assignment> settings;
  std::vector<Function> functions;
  KernelSchedules schedules;

  /// Whether it wants the engine on the function of that qualified name, or on one of its loops, in any
  /// module.
  [[nodiscard]] bool mentions(std::string_view qualified_name) const;
  /// The same for that very function or loop.
  [[nodiscard]] bool names(std::string_view name) const;
  /// Where the code or the hardware differs, it leaves out all that rests on timings.
  [[nodiscard]] Advice advice_for(const FunctionInfo& function, const std::string& present_hardware) const;
};

}  // namespace jitscope
