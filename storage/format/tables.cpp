// The definition of each table. docs/sessions.md says what its rows mean.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <type_traits>

#include "engine/records/function_stats.h"
#include "storage/format/schema.h"

namespace jitscope::storage {
namespace {

using Cap = Table::Cap;
using Holds = Column::Holds;
using Join = Table::Join;

Column integer(const char* name) { return {name, "INTEGER"}; }
Column counter(const char* name) { return {name, "INTEGER DEFAULT 0"}; }
Column real(const char* name) { return {name, "REAL"}; }
Column text(const char* name) { return {name, "TEXT"}; }
Column blob(const char* name) { return {name, "BLOB"}; }
Column function_id(const char* name = "function_id") { return {name, "INTEGER", Holds::function}; }
Column entry_id(const char* name = "entry_id") { return {name, "INTEGER", Holds::entry}; }
Column process_id(const char* name = "process") { return {name, "INTEGER", Holds::process}; }
Column time_ns(const char* name = "time_ns") { return {name, "INTEGER", Holds::time}; }
Column summed(const char* name) { return {name, "INTEGER", Holds::data, fmt::format("sum({})", name)}; }

Column primary(Column column) {
  column.type += " PRIMARY KEY";
  return column;
}

Column with_default(Column column, const char* value) {
  column.type += fmt::format(" DEFAULT {}", value);
  return column;
}

Column with_total(Column column, std::string sql) {
  column.total = std::move(sql);
  return column;
}

Column since(int64_t format, Column column, const char* in_older_formats) {
  column.since = format;
  column.in_older_formats = in_older_formats;
  return column;
}

/// Medians cannot be joined, so each process's counts by its calls.
std::string weighted(std::string_view value, std::string_view weight) {
  return fmt::format("total({0} * {1}) / nullif(total(({0} IS NOT NULL) * {1}), 0)", value, weight);
}

std::vector<Column> function_columns() {
  const char* is_mixed = "total(verdict = 'graph') AND total(verdict = 'eager')";
  const std::map<std::string_view, std::string> totals{
      {"line", "line"},
      {"loop_end", "loop_end"},
      {"verdict", fmt::format("iif({}, 'mixed', verdict)", is_mixed)},
      {"reason", fmt::format("iif({}, 'it depends on the process', reason)", is_mixed)},
      {"graph_breaks", "(SELECT count(*) FROM detours WHERE function_id = own.id AND kind != 'callback')"},
      {"callbacks", "(SELECT count(*) FROM detours WHERE function_id = own.id AND kind = 'callback')"},
      {"graph_seconds", weighted("graph_seconds", "graph_calls")},
      {"eager_seconds", weighted("eager_seconds", "eager_calls")},
      {"speedup", weighted("speedup", "calls")},
      {"eager_contains_compiled", "total(eager_contains_compiled) > 0"},
      {"partial", "total(partial) > 0"},
  };
  std::vector<Column> columns{primary(function_id("id"))};
  const FunctionStats example;
  for_each_field(example, [&]<class T>(const char* name, const T& /*field*/) {
    Column& column =
        columns.emplace_back(std::is_same_v<T, std::string> ? with_total(text(name), name) : summed(name));
    if (std::is_convertible_v<double, T> && !std::is_integral_v<T>) column.type = "REAL";
    if (const auto special = totals.find(name); special != totals.end()) column.total = special->second;
    if (name == std::string_view("loop_end") || name == std::string_view("partial")) {
      column = since(2, column, "0");
    }
  });
  return columns;
}

/// Format 1 has only sentences. These are the ones of that release on which a reader acts.
constexpr const char* fallback_kind_in_format_1 =
    "iif(reason GLOB 'ran on the host, not on *', 'host', 'cpython')";
constexpr const char* fallback_code_in_format_1 = R"sql(CASE
    WHEN reason GLOB '*a debugger or a coverage tool*' THEN 'debugger'
    WHEN reason GLOB '*can start a debugger*' THEN 'starts_debugger'
    WHEN reason GLOB '*is over limit_size' THEN 'over_limit_size'
    WHEN reason GLOB '*is over limit_bytes' THEN 'over_limit_bytes'
    ELSE '' END)sql";

// clang-format off
std::vector<Table> tables_of_the_run() {
  return {
      {"session", Join::by_hand, Cap::kept,
       {text("program"), text("python"), text("jitscope"), text("started"), text("recorder"), text("hardware"),
        integer("policy"), counter("duration_ns"), counter("dropped"), counter("complete"),
        with_default(text("outcome"), "''"), text("folder"), text("interpreter"), text("includes"),
        text("profile"), text("id"), integer("started_ns"), integer("hides_source"), integer("size_cap"),
        counter("folded_calls"), counter("folded_ns")}},
      {"processes", Join::by_hand, Cap::kept,
       {primary(process_id("id")), text("recording"), text("name"), text("host"), text("hardware"),
        integer("pid"), integer("is_child"), with_default(time_ns("start_ns"), "0"), counter("duration_ns"),
        counter("calls"), counter("self_ns"), counter("dropped"), counter("complete"),
        with_default(text("outcome"), "''")}},
      {.name = "sample_chunks", .join = Join::by_hand, .cap = Cap::by_hand,
       .columns = {primary(integer("id")), process_id(), text("kind"), time_ns("start_ns"), time_ns("end_ns"),
                   integer("work_ns"), blob("data")},
       .since = 2},
  };
}

std::vector<Table> tables_with_a_key() {
  return {
      // It comes before all that names an entry, so that a join keeps the order of their ids.
      {.name = "entries", .join = Join::keyed, .cap = Cap::by_hand,
       .columns = {primary(entry_id("id")), function_id(), time_ns(), text("signature"), integer("nodes"),
                   integer("capture_ns"), integer("compile_ns"), counter("waited_ns"), counter("setup_ns"),
                   integer("kernels"), integer("bytes"), text("error"), counter("hits"), integer("reach"),
                   integer("inherited"), integer("seat"), text("graph"), counter("later_graphs"),
                   counter("later_ns"), with_default(text("device"), "'cpu'"), process_id(), integer("number")},
       .index = {"entries_by_function", "function_id, reach"}},
      {.name = "nodes", .join = Join::keyed, .cap = Cap::deleted_with_entry,
       .columns = {entry_id(), integer("part"), integer("position"), text("kind"), integer("block"),
                   text("label"), text("type"), text("operands"), text("file"), integer("line"), integer("task")},
       .constraint = "PRIMARY KEY (entry_id, part, position)", .has_rowid = false},
      {.name = "tasks", .join = Join::keyed, .cap = Cap::deleted_with_entry,
       .columns = {entry_id(), integer("part"), integer("task"), text("name"), counter("runs"),
                   counter("total_ns"), text("code"), since(2, blob("machine_code"), "x''"),
                   since(2, text("architecture"), "''"), since(2, text("source"), "''"),
                   since(2, counter("launches"), "0"), since(2, real("bytes"), "0"), since(2, real("operations"), "0"),
                   since(2, counter("item_bytes"), "0")},
       .constraint = "PRIMARY KEY (entry_id, part, task)"},
      {.name = "schedules", .join = Join::keyed, .cap = Cap::deleted_with_entry,
       .columns = {entry_id(), integer("part"), integer("task"), integer("position"), text("digest"),
                   integer("vector_bits"), integer("unrolling"), text("chunk"), real("ratio"), integer("is_kept")},
       .constraint = "PRIMARY KEY (entry_id, part, task, position)", .has_rowid = false, .since = 2},
      {.name = "guards", .join = Join::keyed, .cap = Cap::deleted_with_entry,
       .columns = {entry_id(), integer("position"), text("subject"), text("fact"), text("file"), integer("line"),
                   counter("failures"), real("cost_ns")},
       .constraint = "PRIMARY KEY (entry_id, position)", .has_rowid = false},
      {.name = "guard_failures", .join = Join::keyed, .cap = Cap::deleted,
       .columns = {entry_id(), time_ns(), integer("position"), integer("failures"), integer("in_turn")},
       .constraint = "PRIMARY KEY (entry_id, time_ns, position)", .has_rowid = false},
      {"misses", Join::keyed, Cap::deleted_with_entry,
       {primary(entry_id()), time_ns(), function_id(), entry_id("nearest_id"), text("reason")}},
      {.name = "miss_facts", .join = Join::keyed, .cap = Cap::deleted_with_entry,
       .columns = {entry_id(), integer("position"), text("kind"), text("subject"), text("before"), text("now"),
                   text("file"), integer("line")},
       .constraint = "PRIMARY KEY (entry_id, position)", .has_rowid = false},
      {.name = "evictions", .join = Join::keyed, .cap = Cap::by_hand,
       .columns = {primary(entry_id()), time_ns(), function_id(), text("reason"), integer("hits"),
                   integer("nodes"), integer("bytes"), integer("was_covered"), entry_id("recompiled_as"),
                   text("choice")},
       .index = {"evictions_by_function", "function_id"}},
      {"sources", Join::keyed, Cap::kept, {primary(text("file")), blob("text"), integer("may_differ")}},
      {.name = "bytecode", .join = Join::keyed, .cap = Cap::kept,
       .columns = {function_id(), integer("offset"), integer("line"), text("name"), text("argument")},
       .constraint = "PRIMARY KEY (function_id, offset)", .has_rowid = false},
      {"devices", Join::keyed, Cap::kept,
       {primary(text("name")), text("reason"), text("model"), integer("memory_bytes")}},
      {.name = "device_libraries", .join = Join::keyed, .cap = Cap::kept,
       .columns = {text("device"), text("name"), text("version")},
       .constraint = "UNIQUE (device, name)"},
  };
}

std::vector<Table> tables_of_events() {
  return {
      {"standings", Join::appended, Cap::latest_per_function,
       {time_ns(), function_id(), text("verdict"), text("reason")}},
      {"builds", Join::appended, Cap::deleted_with_entry,
       {time_ns(), function_id(), entry_id(), text("kind"), time_ns("start_ns"), integer("duration_ns"),
        integer("nodes"), integer("bytes")}},
      {"inlined", Join::appended, Cap::deleted_with_entry, {entry_id(), function_id()}},
      {"timings", Join::appended, Cap::deleted,
       {time_ns(), function_id(), entry_id(), integer("size_class"), text("side"), integer("duration_ns")}},
      {.name = "verdicts", .join = Join::appended, .cap = Cap::deleted_with_entry,
       .columns = {time_ns(), function_id(), entry_id(), text("device"), integer("size_class"), text("side"),
                   integer("graph_ns"), integer("eager_ns"), real("adj_coef"),
                   integer("eager_contains_compiled"), text("basis")},
       .index = {"verdicts_by_entry", "entry_id"}},
      {"fallbacks", Join::appended, Cap::kept,
       {time_ns(), function_id(), text("file"), integer("line"), text("reason"),
        since(2, text("code"), fallback_code_in_format_1), since(2, text("kind"), fallback_kind_in_format_1)}},
      {"ops", Join::appended, Cap::added_up,
       {time_ns(), function_id(), text("op"), text("backend"), text("fallback"), summed("calls"),
        summed("total_ns"), summed("compile_ns"), summed("hits"), summed("misses"), summed("casts"),
        summed("transfers")}},
      {"precision_samples", Join::appended, Cap::deleted,
       {time_ns(), function_id(), entry_id(), text("precision"), real("error"), integer("mixed_ns"),
        integer("full_ns")}},
      {"device_work", Join::appended, Cap::added_up,
       {time_ns(), function_id(), text("device"), text("side"), summed("calls"), summed("transfer_ns"),
        summed("launch_ns"), summed("kernel_ns"), summed("transfers"), summed("transfer_bytes"),
        summed("launches"), summed("replays"), summed("host_fallbacks")}},
  };
}

std::vector<Table> tables_of_totals() {
  return {
      {.name = "detours", .join = Join::added_up, .cap = Cap::kept,
       .columns = {function_id(), text("kind"), text("file"), integer("line"), text("reason"),
                   with_total(text("remedy"), "remedy"), summed("count"), summed("total_ns"),
                   since(2, with_total(text("code"), "max(code)"), "''")},
       .constraint = "PRIMARY KEY (function_id, kind, file, line, reason)", .has_rowid = false},
      {.name = "callers", .join = Join::added_up, .cap = Cap::kept,
       .columns = {function_id(), function_id("parent_id"), summed("calls"), summed("total_ns")},
       .constraint = "PRIMARY KEY (function_id, parent_id)", .has_rowid = false},
      {.name = "call_summaries", .join = Join::added_up, .cap = Cap::kept,
       .columns = {function_id(), text("device"), text("side"), summed("calls"),
                   with_total(integer("min_ns"), "min(min_ns)"), with_total(integer("max_ns"), "max(max_ns)"),
                   summed("total_ns"), with_total(real("median_ns"), weighted("median_ns", "calls"))},
       .constraint = "PRIMARY KEY (function_id, device, side)", .has_rowid = false},
      // It comes after `detours`, which it counts.
      {.name = "functions", .join = Join::added_up, .cap = Cap::kept, .columns = function_columns(),
       .representative = "max(own.calls)"},
  };
}

std::vector<Table> tables_for_replay() {
  return {
      {"settings", Join::by_hand, Cap::kept,
       {time_ns(), text("name"), text("value"), text("function"), text("device"), text("origin")}},
      {"commands", Join::by_hand, Cap::kept,
       {primary(integer("id")), integer("batch"), text("name"), text("value"),
        with_default(text("function"), "''"), with_default(text("device"), "''"), text("outcome")}},
      {"journal", Join::by_hand, Cap::by_hand,
       {primary(integer("id")), process_id(), integer("tick"), time_ns(), function_id(), text("kind"),
        blob("data")}},
      {"forms", Join::by_hand, Cap::by_hand, {primary(integer("id")), function_id(), blob("data")}},
      {"patterns", Join::by_hand, Cap::by_hand, {primary(integer("id")), blob("data")}},
      {"call_chunks", Join::by_hand, Cap::by_hand,
       {primary(integer("id")), process_id(), integer("thread"), time_ns("start_ns"), time_ns("end_ns"),
        integer("calls"), blob("data")}},
  };
}
// clang-format on

std::vector<Table> define_tables() {
  std::vector<Table> all;
  for (const auto group :
       {tables_of_the_run, tables_with_a_key, tables_of_events, tables_of_totals, tables_for_replay}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  return all;
}

/// A fork must not find the recorder's thread in the middle of making them.
[[maybe_unused]] const std::vector<Table>& made_at_load = session_tables();

}  // namespace

const std::vector<Table>& session_tables() {
  // Never destroyed, because a recording may end after the statics have.
  static const auto* const tables = new std::vector<Table>(define_tables());
  return *tables;
}

}  // namespace jitscope::storage
