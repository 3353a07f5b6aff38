#include "engine/records/fallback.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "engine/reasons/why.h"

namespace jitscope {
namespace {

constexpr std::array<std::string_view, 3> kind_names{"cpython", "host", "precision"};

}  // namespace

Reason Fallback::located() const {
  if (file.empty()) return reason;
  return {Why::at_line, std::filesystem::path(file).filename().string(), line, reason};
}

std::string_view name_of(Fallback::Kind kind) { return kind_names[static_cast<size_t>(kind)]; }

Fallback::Kind fallback_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name);
  return static_cast<Fallback::Kind>(found == kind_names.end() ? 0 : found - kind_names.begin());
}

std::string_view SideExitTaken::remedy() const {
  if (const std::string_view own = exit.place.reason.remedy(); !own.empty()) return own;
  if (exit.is_final) return "Python runs the rest of the function, so keep this case rare";
  return total_ns > long_visit_ns * count
             ? "no change is needed: nearly all of that time is the work itself"
             : "each return to Python costs microseconds, so move this if it is in an inner loop";
}

}  // namespace jitscope
