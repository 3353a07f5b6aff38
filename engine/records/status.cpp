#include "engine/records/status.h"

#include <algorithm>
#include <array>

namespace jitscope {
namespace {

constexpr std::array<std::string_view, 7> verdict_names{"",          "graph",   "eager",       "mixed",
                                                        "undecided", "inlined", "not compiled"};

}  // namespace

std::string_view name_of(Verdict verdict) { return verdict_names[static_cast<size_t>(verdict)]; }

Verdict verdict_named(std::string_view name) {
  const auto* found = std::ranges::find(verdict_names, name);
  return found == verdict_names.end() ? Verdict::unknown
                                      : static_cast<Verdict>(found - verdict_names.begin());
}

std::string FunctionStatus::text() const {
  std::string joined;
  for (const Reason& reason : reasons) joined += (joined.empty() ? "" : "; ") + reason.text();
  return joined;
}

}  // namespace jitscope
