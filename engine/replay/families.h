#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/replay/recording.h"

namespace jitscope::replay {

/// Functions whose settings bear on each other's time, because one inlines another.
struct Family {
  /// All the functions of one name, which a profile cannot tell apart.
  struct Member {
    std::string name;
    std::vector<FunctionId> ids;
    std::vector<std::string> code;
    /// What their decorators set.
    std::vector<Assignment> own_settings;
    /// What the recorded run's own profile had for them.
    Advice advice;
    /// The symbols that changed in the code after their callbacks, which no replay follows.
    std::set<std::string> later_symbols;
    /// Into another function, whose graph would have to call back if their mode were eager.
    bool is_inlined = false;
  };

  /// Callees come before their callers.
  std::vector<Member> members;
  /// Those of the recording that are about them, or about every function.
  std::vector<Recording::Step> steps;
};

/// Of the functions that were called, and could be captured or ran on another device than the CPU.
std::vector<Family> families_in(const Recording& recording);

}  // namespace jitscope::replay
