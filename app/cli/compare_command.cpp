#include "app/cli/compare_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "app/cli/json_output.h"
#include "app/cli/text_table.h"
#include "engine/core/clock.h"
#include "storage/analysis/comparison.h"
#include "storage/read/function_labels.h"

namespace jitscope::cli {
namespace {

using storage::FunctionPair;

struct Sessions {
  std::vector<FunctionPair> pairs;
  storage::FunctionLabels labels;
  std::array<double, 2> seconds{};
  std::vector<std::string> warnings;
  bool has_gaps = false;
};

Sessions read_sessions(const CompareRequest& request) {
  Sessions sessions;
  std::array<std::vector<storage::FunctionRow>, 2> functions;
  std::array<std::string, 2> hardware;
  for (const size_t side : {0, 1}) {
    const std::string& path = side == 0 ? request.before : request.after;
    storage::SessionReader session(path);
    for (const auto& [id, stats] : session.functions()) {
      if (!scope_covers(request.function, stats.module, stats.name)) continue;
      functions[side].push_back({id, stats});
      sessions.seconds[side] += request.function.empty() ? stats.self_seconds : stats.total_seconds;
    }
    if (functions[side].empty() && !request.function.empty()) {
      throw UserError(fmt::format("{} has no function named '{}'", path, request.function));
    }
    hardware[side] = session.info().hardware;
    if (const std::string doubt = storage::doubt_about(session.info(), !functions[side].empty());
        !doubt.empty()) {
      sessions.warnings.push_back(fmt::format("{} may not be a whole run: {}", path, doubt));
      sessions.has_gaps = true;
    }
  }
  sessions.pairs = storage::pair_functions(functions);
  for (const auto& [pair, ids] : sessions.pairs) {
    sessions.labels.add(pair[0] ? *pair[0] : pair[1].value_or(FunctionStats{}));
  }
  if (hardware[0] != hardware[1]) {
    sessions.warnings.push_back(
        fmt::format("they were recorded on different hardware: {} and {}", hardware[0], hardware[1]));
  }
  return sessions;
}

std::optional<double> percent_between(double before, double after) {
  return before > 0 ? std::optional(100 * (after - before) / before) : std::nullopt;
}

std::string change_between(double before, double after) {
  const std::optional<double> percent = percent_between(before, after);
  return percent ? fmt::format("{:+.1f}%", *percent) : "-";
}

Row row_of(const std::array<std::optional<FunctionStats>, 2>& pair, const storage::FunctionLabels& labels) {
  const auto both = [&](const auto& text_of) {
    const std::string before = pair[0] ? text_of(*pair[0]) : "-";
    const std::string after = pair[1] ? text_of(*pair[1]) : "-";
    return before == after ? after : before + " → " + after;
  };
  const FunctionStats before = pair[0].value_or(FunctionStats{});
  const FunctionStats after = pair[1].value_or(FunctionStats{});
  Row row{labels.of(pair[0] ? before : after)};
  for (const auto count :
       {&FunctionStats::calls, &FunctionStats::misses, &FunctionStats::compiles, &FunctionStats::evictions}) {
    row.push_back(both([&](const FunctionStats& stats) { return std::to_string(stats.*count); }));
  }
  row.push_back(both([](const FunctionStats& stats) { return format_duration(stats.total_seconds); }));
  row.push_back(pair[1] ? change_between(before.total_seconds, after.total_seconds) : "-");
  row.push_back(both([](const FunctionStats& stats) { return std::string(name_of(stats.verdict)); }));
  return row;
}

std::string as_text(const CompareRequest& request, const Sessions& sessions) {
  std::vector<Row> rows{
      {"function", "calls", "misses", "compiles", "evictions", "total", "change", "verdict"}};
  for (const FunctionPair& pair : sessions.pairs) rows.push_back(row_of(pair.stats, sessions.labels));
  const auto [before, after] = sessions.seconds;
  return fmt::format("{} → {}\n\n{}\nIn {}: {} → {} ({})\n{}", request.before, request.after, aligned(rows),
                     request.function.empty() ? "all functions" : request.function, format_duration(before),
                     format_duration(after), change_between(before, after),
                     section("Notes", sessions.warnings));
}

std::string as_json(const Sessions& sessions, bool fails) {
  const auto [before, after] = sessions.seconds;
  const std::optional<double> percent = percent_between(before, after);
  Json json{{"before_seconds", before},
            {"after_seconds", after},
            {"change_percent", percent ? Json(*percent) : Json()},
            {"failed", fails},
            {"notes", sessions.warnings},
            {"functions", Json::array()}};
  for (const auto& [pair, ids] : sessions.pairs) {
    json["functions"].push_back(
        {{"before", pair[0] ? to_json(*pair[0]) : Json()}, {"after", pair[1] ? to_json(*pair[1]) : Json()}});
  }
  return printed(json);
}

}  // namespace

Comparison run_compare(const CompareRequest& request) {
  if (request.fail_over && (!std::isfinite(*request.fail_over) || *request.fail_over < 0)) {
    throw UserError("--fail-over must be a percentage of 0 or more");
  }
  const Sessions sessions = read_sessions(request);
  const auto [before, after] = sessions.seconds;
  Comparison comparison;
  // A run that ended early would pass as a fast one.
  if (request.fail_over && sessions.has_gaps) {
    comparison.failure = sessions.warnings[0];
  } else if (request.fail_over && after > before * (1 + *request.fail_over / 100)) {
    comparison.failure = fmt::format("the time changed by {}, which is over {:g}%",
                                     change_between(before, after), *request.fail_over);
  }
  comparison.text =
      request.as_json ? as_json(sessions, !comparison.failure.empty()) : as_text(request, sessions);
  return comparison;
}

}  // namespace jitscope::cli
