#pragma once

#include <string>
#include <vector>

#include "storage/read/call_index.h"
#include "storage/read/session_reader.h"

/// What a session holds of eager ops and of mixed precision.
namespace jitscope::storage {

/// As OpsRan::Row, with its reason in words.
struct OpRow {
  FunctionId function = 0;
  std::string op;
  std::string backend;
  std::string fallback;
  OpCounts counts;
};

/// What one precision did to one function's results and time, over its sampled calls.
struct PrecisionRow {
  FunctionId function = 0;
  std::string precision;
  int64_t samples = 0;
  double worst_error = 0;
  /// Of the sample whose ratio of the two is the median, because samples differ in size.
  int64_t mixed_ns = 0;
  int64_t full_ns = 0;

  [[nodiscard]] double speedup() const;
  /// "2.1e-04", or a word if a result overflowed.
  [[nodiscard]] std::string error_text() const;
};

/// Totals of what was reported during `when`, the costliest first.
std::vector<OpRow> read_ops(SessionReader& session, Interval when = {});
std::vector<PrecisionRow> read_precision(SessionReader& session, Interval when = {});

}  // namespace jitscope::storage
