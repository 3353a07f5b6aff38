#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "storage/analysis/review.h"
#include "storage/read/samples.h"

namespace jitscope::storage {

/// An estimate of how much longer a run took than it would have without jitscope.
struct Slowdown {
  int64_t ns = 0;
  /// A sentence or two, for people.
  std::string text;
};

/// It sets jitscope's own sampled time against what graphs saved. Nothing if that comes to under 3% of the
/// run or 50 ms, or if graphs that were never compared with eager could have made up for it.
/// Where a review has `savings`, those give the figure, so that a report has only one.
std::optional<Slowdown> find_slowdown(const Samples& samples, std::span<const FunctionRow> functions,
                                      const std::optional<Savings>& savings = {});

}  // namespace jitscope::storage
