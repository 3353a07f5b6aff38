#include "app/cli/op_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "app/cli/text_table.h"
#include "engine/core/clock.h"
#include "storage/read/function_labels.h"
#include "storage/read/op_reader.h"

namespace jitscope::cli {
namespace {

constexpr size_t most_ops_listed = 20;

class FunctionNames {
 public:
  explicit FunctionNames(storage::SessionReader& session) : names_(storage::labels_by_id(session)) {}

  /// Null for an op outside any recorded function.
  [[nodiscard]] Json json_of(FunctionId id) const {
    return names_.contains(id) ? Json(names_.at(id)) : Json();
  }
  [[nodiscard]] std::string text_of(FunctionId id) const {
    return names_.contains(id) ? names_.at(id) : "(no function)";
  }

 private:
  std::map<FunctionId, std::string> names_;
};

std::string op_table(const std::vector<storage::OpRow>& ops, const FunctionNames& names) {
  if (ops.empty()) return "";
  std::vector<Row> rows{
      {"op", "calls", "total", "compiling", "hits", "misses", "casts", "transfers", "back end"}};
  std::vector<std::string> fallbacks;
  for (const auto& [function, op, backend, fallback, counts] : ops) {
    const std::string name = names.text_of(function) + ": " + op;
    if (!fallback.empty() && fallbacks.size() < most_ops_listed) {
      fallbacks.push_back(
          fmt::format("{}, {} times, {}: {}", name, counts.calls, duration_of(counts.total_ns), fallback));
    }
    if (rows.size() > most_ops_listed) continue;
    rows.push_back({name, std::to_string(counts.calls), duration_of(counts.total_ns),
                    counts.compile_ns == 0 ? "-" : duration_of(counts.compile_ns),
                    std::to_string(counts.hits), std::to_string(counts.misses), std::to_string(counts.casts),
                    std::to_string(counts.transfers), fallback.empty() ? backend : backend + " (fallback)"});
  }
  const std::string rest = ops.size() > most_ops_listed
                               ? fmt::format("--json lists {} more.\n", ops.size() - most_ops_listed)
                               : "";
  return "\nEager ops, by time\n" + aligned(rows) + rest + section("Ops that had no kernel", fallbacks);
}

std::string precision_table(const std::vector<storage::PrecisionRow>& samples, const FunctionNames& names) {
  if (samples.empty()) return "";
  std::vector<Row> rows{{"function", "samples", "error", "mixed", "full", "speed-up", "precision"}};
  for (const storage::PrecisionRow& each : samples) {
    rows.push_back({names.text_of(each.function), std::to_string(each.samples), each.error_text(),
                    duration_of(each.mixed_ns), duration_of(each.full_ns),
                    fmt::format("{:.2f}×", each.speedup()), each.precision});
  }
  return "\nMixed precision against full, on sampled calls of pure graphs\n" + aligned(rows) +
         "error is the largest difference in a result, over its largest magnitude.\n";
}

std::string full_precision_lines(storage::SessionReader& session) {
  std::string text;
  for (const storage::FunctionRow& function : session.functions()) {
    for (const storage::FallbackRow& why : session.fallbacks(function.id)) {
      if (why.kind != Fallback::Kind::precision) continue;
      text += fmt::format("  {} ({}:{}) {}\n", function.stats.name,
                          std::filesystem::path(why.file).filename().string(), why.line, why.reason);
    }
  }
  return text.empty() ? "" : "\nNot reached by mixed precision\n" + text;
}

}  // namespace

std::string ops_as_text(storage::SessionReader& session) {
  const FunctionNames names(session);
  return op_table(storage::read_ops(session), names) +
         precision_table(storage::read_precision(session), names) + full_precision_lines(session);
}

void add_ops(Json& report, storage::SessionReader& session) {
  const FunctionNames names(session);
  report["ops"] = Json::array();
  for (const auto& [function, op, backend, fallback, counts] : storage::read_ops(session)) {
    report["ops"].push_back({{"function", names.json_of(function)},
                             {"op", op},
                             {"backend", backend},
                             {"fallback", fallback.empty() ? Json() : Json(fallback)},
                             {"calls", counts.calls},
                             {"seconds", to_seconds(counts.total_ns)},
                             {"compile_seconds", to_seconds(counts.compile_ns)},
                             {"hits", counts.hits},
                             {"misses", counts.misses},
                             {"casts", counts.casts},
                             {"transfers", counts.transfers}});
  }
  report["precision"] = Json::array();
  for (const storage::PrecisionRow& each : storage::read_precision(session)) {
    report["precision"].push_back({{"function", names.json_of(each.function)},
                                   {"precision", each.precision},
                                   {"samples", each.samples},
                                   {"error", each.worst_error},
                                   {"mixed_seconds", to_seconds(each.mixed_ns)},
                                   {"full_seconds", to_seconds(each.full_ns)},
                                   {"speedup", each.speedup()}});
  }
}

}  // namespace jitscope::cli
