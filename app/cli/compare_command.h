#pragma once

#include <optional>
#include <string>

namespace jitscope::cli {

struct CompareRequest {
  std::string before;
  std::string after;
  /// In percent.
  std::optional<double> fail_over;
  /// If not empty, only this function counts, with all that it calls.
  std::string function;
  bool as_json = false;
};

struct Comparison {
  std::string text;
  /// Why the second session fails, if it does.
  std::string failure;
};

Comparison run_compare(const CompareRequest& request);

}  // namespace jitscope::cli
