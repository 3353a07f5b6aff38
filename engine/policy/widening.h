#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/policy/settings.h"

namespace jitscope {

/// Decides which of a function's Python numbers a capture takes as inputs, instead of as constants.
/// It remembers captures, not entries, so eviction has no bearing on it.
class Widening {
 public:
  /// Asked once a capture for each number that is used. `subject` is what guards call it, such as "self.t".
  bool takes_as_input(const std::string& subject, const std::string& value, bool is_argument,
                      const Settings& settings);

 private:
  struct History {
    std::set<std::string> values;
    bool is_input = false;
  };

  std::map<std::string, History> subjects_;
};

}  // namespace jitscope
