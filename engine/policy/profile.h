#pragma once

#include <string>
#include <vector>

#include "engine/policy/ids.h"
#include "engine/policy/settings.h"

namespace jitscope {

struct FunctionInfo {
  std::string name;
  std::string module;
  std::string file;
  int line = 0;
  /// A hash of its bytecode, in hexadecimal.
  std::string code;
  int64_t instructions = 0;

  [[nodiscard]] std::string full_name() const { return module.empty() ? name : module + "." + name; }
};

/// Which side serves the calls of one kind and size class.
struct KeptVerdict {
  /// As Pattern::kind.
  std::string kind;
  std::string device = "cpu";
  uint8_t size_class = 0;
  Side side = Side::eager;
  /// 0 if unknown.
  BySide<int64_t> median_ns;
  double adj_coef = Settings().adj_coef;
};

/// What a profile has for one function.
struct Advice {
  std::vector<Assignment> settings;
  /// The names of dials that are inputs from the first capture.
  std::vector<std::string> widen;
  std::vector<KeptVerdict> verdicts;
  /// If not empty, why the verdicts were left out.
  std::string notice;
};

/// A tuning profile. storage/profile_file.h reads and writes one.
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

  /// Where the code or the hardware differs, it leaves out all that rests on timings.
  [[nodiscard]] Advice advice_for(const FunctionInfo& function, const std::string& present_hardware) const;
};

}  // namespace jitscope
