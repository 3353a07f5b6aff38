#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/reasons/reason.h"

namespace jitscope {

/// What serves a function now. It is `unknown` only where a recording has lost the event.
enum class Verdict : uint8_t { unknown, graph, eager, mixed, undecided, inlined, not_compiled };

/// As reports and sessions spell it. It is empty for `unknown`.
std::string_view name_of(Verdict verdict);
Verdict verdict_named(std::string_view name);

struct FunctionStatus {
  Verdict verdict = Verdict::unknown;
  std::vector<Reason> reasons;
  /// As in FunctionStats.
  bool is_partial = false;

  /// Its reasons, with semicolons between them.
  [[nodiscard]] std::string text() const;
  bool operator==(const FunctionStatus&) const = default;
};

}  // namespace jitscope
