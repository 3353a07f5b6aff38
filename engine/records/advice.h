#pragma once

#include <string>
#include <vector>

#include "engine/records/ids.h"
#include "engine/settings/settings.h"

namespace jitscope {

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
  /// The names of symbols that are inputs from the first capture.
  std::vector<std::string> widen;
  std::vector<KeptVerdict> verdicts;
  /// If not empty, why the verdicts were left out.
  std::string notice;
};

}  // namespace jitscope
