#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace jitscope::cli {

struct TuneRequest {
  std::string session;
  std::string profile;
  bool force = false;
  std::optional<int64_t> memory_budget;
  bool as_json = false;
  bool reruns = false;
};

/// Writes the profile, and gives what to print. Progress goes to standard error.
std::string run_tune(const TuneRequest& request);

}  // namespace jitscope::cli
