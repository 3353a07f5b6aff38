#include "storage/read/op_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace jitscope::storage {

double PrecisionRow::speedup() const {
  return static_cast<double>(full_ns) / static_cast<double>(std::max<int64_t>(mixed_ns, 1));
}

std::string PrecisionRow::error_text() const {
  return std::isfinite(worst_error) ? fmt::format("{:.1e}", worst_error) : "unbounded";
}

std::vector<OpRow> read_ops(SessionReader& session, Interval when) {
  std::vector<OpRow> found;
  Query row = session.database().query(R"sql(
      SELECT function_id, op, backend, fallback, sum(calls), sum(total_ns), sum(compile_ns), sum(hits),
             sum(misses), sum(casts), sum(transfers)
      FROM ops WHERE time_ns > ? AND time_ns <= ?
      GROUP BY 1, 2, 3, 4 ORDER BY 6 DESC, 1, 2)sql",
                                       when.begin_ns, when.end_ns);
  while (row.next()) {
    auto& [function, op, backend, fallback, counts] = found.emplace_back();
    row.read(function, op, backend, fallback, counts.calls, counts.total_ns, counts.compile_ns, counts.hits,
             counts.misses, counts.casts, counts.transfers);
  }
  return found;
}

std::vector<PrecisionRow> read_precision(SessionReader& session, Interval when) {
  std::map<std::pair<FunctionId, std::string>, std::vector<PrecisionRow>> groups;
  for (Query row = session.database().query(
           "SELECT function_id, precision, error, mixed_ns, full_ns FROM precision_samples "
           "WHERE time_ns > ? AND time_ns <= ?",
           when.begin_ns, when.end_ns);
       row.next();) {
    PrecisionRow sample;
    row.read(sample.function, sample.precision, sample.worst_error, sample.mixed_ns, sample.full_ns);
    groups[{sample.function, sample.precision}].push_back(sample);
  }
  std::vector<PrecisionRow> found;
  for (auto& [key, samples] : groups) {
    std::ranges::sort(samples, {}, &PrecisionRow::speedup);
    PrecisionRow& all = found.emplace_back(samples[(samples.size() - 1) / 2]);
    all.samples = std::ssize(samples);
    all.worst_error = std::ranges::max(samples, {}, &PrecisionRow::worst_error).worst_error;
  }
  return found;
}

}  // namespace jitscope::storage
