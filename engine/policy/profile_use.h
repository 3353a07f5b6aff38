#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/profile.h"
#include "engine/records/inputs.h"

namespace jitscope {

/// Finds the parts of a profile that fit nothing in a program, which would otherwise go without effect.
class ProfileUse {
 public:
  /// Code of that qualified name exists, whether or not it runs.
  void note_defined(std::string name) { defined_.insert(std::move(name)); }
  void note_called(const FunctionInfo& function) { called_[{function.module, function.name}]; }
  void note_capture(const FunctionInfo& function, const Input& input);

  /// Whole sentences. `remedy` ends the one about functions that are missing.
  [[nodiscard]] std::vector<std::string> notices(const Profile& profile, std::string_view remedy = "") const;

 private:
  struct Captures {
    std::set<std::string> symbols;
    std::set<std::string> kinds;
  };

  static void check_advice(const Profile::Function& advised, const Captures& seen,
                           std::vector<std::string>& notices);
  /// Nothing if the program has it. Otherwise its name, with the nearest one that the program has.
  [[nodiscard]] std::string describe_if_missing(const Profile& profile, const std::string& name) const;

  std::set<std::string> defined_;
  /// By module and name.
  std::map<std::pair<std::string, std::string>, Captures> called_;
};

}  // namespace jitscope
