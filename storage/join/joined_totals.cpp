#include "storage/join/joined_totals.h"

#include <fmt/format.h>

#include <map>
#include <type_traits>

#include "engine/records/function_stats.h"
#include "storage/format/schema.h"

namespace jitscope::storage::joined_totals {
namespace {

/// Medians cannot be joined, so each process's counts by its calls.
std::string weighted(std::string_view value, std::string_view weight) {
  return fmt::format("total({0} * {1}) / nullif(total(({0} IS NOT NULL) * {1}), 0)", value, weight);
}

/// For each of stats_columns. Words come from the source with the most calls.
std::string joined_stats() {
  const std::map<std::string_view, std::string> special{
      {"line", "line"},
      {"verdict", "iif(total(verdict = 'graph') AND total(verdict = 'eager'), 'mixed', verdict)"},
      {"reason",
       "iif(total(verdict = 'graph') AND total(verdict = 'eager'), 'it depends on the process', reason)"},
      {"graph_breaks", "(SELECT count(*) FROM detours WHERE function_id = own.id AND kind != 'callback')"},
      {"callbacks", "(SELECT count(*) FROM detours WHERE function_id = own.id AND kind = 'callback')"},
      {"graph_seconds", weighted("graph_seconds", "graph_calls")},
      {"eager_seconds", weighted("eager_seconds", "eager_calls")},
      {"speedup", weighted("speedup", "calls")},
      {"eager_contains_compiled", "total(eager_contains_compiled) > 0"},
  };
  std::string list;
  const FunctionStats example;
  for_each_field(example, [&]<class T>(const char* name, const T& /*field*/) {
    const auto found = special.find(name);
    const std::string plain = std::is_same_v<T, std::string> ? name : fmt::format("sum({})", name);
    list += fmt::format(", {} AS {}", found == special.end() ? plain : found->second, name);
  });
  return list;
}

}  // namespace

std::string twin_of(std::string_view table) { return fmt::format("own_{}", table); }

void make_twins(Database& session) {
  for (const std::string_view table : tables) {
    session.execute(
        fmt::format("DROP TABLE IF EXISTS temp.{0}; CREATE TEMP TABLE {0} AS SELECT 0 AS source, * FROM {1}; "
                    "CREATE INDEX temp.{0}_by_source ON {0} (source)",
                    twin_of(table), table));
  }
}

void add_up(Database& session) {
  for (const std::string_view table : tables) session.execute(fmt::format("DELETE FROM {}", table));
  session.execute(fmt::format(R"sql(
      INSERT INTO detours SELECT function_id, kind, file, line, reason, remedy, sum(count), sum(total_ns)
        FROM own_detours GROUP BY function_id, kind, file, line, reason;
      INSERT INTO callers SELECT function_id, parent_id, sum(calls), sum(total_ns)
        FROM own_callers GROUP BY function_id, parent_id;
      INSERT INTO call_summaries
        SELECT function_id, device, side, sum(calls), min(min_ns), max(max_ns), sum(total_ns), {0}
        FROM own_call_summaries GROUP BY function_id, device, side;
      INSERT INTO functions (id, {1}) SELECT id, {1} FROM (
        SELECT id, max(own.calls) {2} FROM own_functions AS own GROUP BY id))sql",
                              weighted("median_ns", "calls"), stats_columns(), joined_stats()));
}

}  // namespace jitscope::storage::joined_totals
