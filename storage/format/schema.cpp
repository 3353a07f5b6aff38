#include "storage/format/schema.h"

#include <fmt/format.h>

#include <type_traits>

#include "engine/records/function_stats.h"

namespace jitscope::storage {
namespace {

constexpr const char* tables = R"sql(
CREATE TABLE session (
  program TEXT, python TEXT, jitscope TEXT, started TEXT, recorder TEXT, hardware TEXT, policy INTEGER,
  duration_ns INTEGER DEFAULT 0, dropped INTEGER DEFAULT 0, complete INTEGER DEFAULT 0, outcome TEXT DEFAULT '',
  folder TEXT, interpreter TEXT, includes TEXT, profile TEXT, id TEXT, started_ns INTEGER, hides_source INTEGER,
  size_cap INTEGER, folded_calls INTEGER DEFAULT 0, folded_ns INTEGER DEFAULT 0);
CREATE TABLE processes (
  id INTEGER PRIMARY KEY, recording TEXT, name TEXT, host TEXT, hardware TEXT, pid INTEGER, is_child INTEGER,
  start_ns INTEGER DEFAULT 0, duration_ns INTEGER DEFAULT 0, calls INTEGER DEFAULT 0, self_ns INTEGER DEFAULT 0,
  dropped INTEGER DEFAULT 0, complete INTEGER DEFAULT 0, outcome TEXT DEFAULT '');
CREATE TABLE callers (
  function_id INTEGER, parent_id INTEGER, calls INTEGER, total_ns INTEGER,
  PRIMARY KEY (function_id, parent_id)) WITHOUT ROWID;
CREATE TABLE call_chunks (
  id INTEGER PRIMARY KEY, process INTEGER, thread INTEGER, start_ns INTEGER, end_ns INTEGER, calls INTEGER, data BLOB);
CREATE TABLE call_summaries (
  function_id INTEGER, device TEXT, side TEXT, calls INTEGER, min_ns INTEGER, max_ns INTEGER, total_ns INTEGER,
  median_ns REAL, PRIMARY KEY (function_id, device, side)) WITHOUT ROWID;
CREATE TABLE standings (time_ns INTEGER, function_id INTEGER, verdict TEXT, reason TEXT);
CREATE TABLE sources (file TEXT PRIMARY KEY, text BLOB, may_differ INTEGER);
CREATE TABLE bytecode (
  function_id INTEGER, offset INTEGER, line INTEGER, name TEXT, argument TEXT,
  PRIMARY KEY (function_id, offset)) WITHOUT ROWID;
CREATE TABLE entries (
  id INTEGER PRIMARY KEY, function_id INTEGER, time_ns INTEGER, signature TEXT, nodes INTEGER, capture_ns INTEGER,
  compile_ns INTEGER, waited_ns INTEGER DEFAULT 0, setup_ns INTEGER DEFAULT 0, kernels INTEGER, bytes INTEGER,
  error TEXT, hits INTEGER DEFAULT 0, reach INTEGER, inherited INTEGER, seat INTEGER, graph TEXT,
  later_graphs INTEGER DEFAULT 0, later_ns INTEGER DEFAULT 0, device TEXT DEFAULT 'cpu', process INTEGER,
  number INTEGER);
CREATE INDEX entries_by_function ON entries (function_id, reach);
CREATE TABLE builds (
  time_ns INTEGER, function_id INTEGER, entry_id INTEGER, kind TEXT, start_ns INTEGER, duration_ns INTEGER,
  nodes INTEGER, bytes INTEGER);
CREATE TABLE nodes (
  entry_id INTEGER, part INTEGER, position INTEGER, kind TEXT, block INTEGER, label TEXT, type TEXT, operands TEXT,
  file TEXT, line INTEGER, task INTEGER, PRIMARY KEY (entry_id, part, position)) WITHOUT ROWID;
CREATE TABLE tasks (
  entry_id INTEGER, part INTEGER, task INTEGER, name TEXT, runs INTEGER DEFAULT 0, total_ns INTEGER DEFAULT 0,
  code TEXT, PRIMARY KEY (entry_id, part, task));
CREATE TABLE inlined (entry_id INTEGER, function_id INTEGER);
CREATE TABLE guards (
  entry_id INTEGER, position INTEGER, subject TEXT, fact TEXT, file TEXT, line INTEGER, failures INTEGER DEFAULT 0,
  cost_ns REAL, PRIMARY KEY (entry_id, position)) WITHOUT ROWID;
CREATE TABLE guard_failures (
  entry_id INTEGER, time_ns INTEGER, position INTEGER, failures INTEGER, in_turn INTEGER,
  PRIMARY KEY (entry_id, time_ns, position)) WITHOUT ROWID;
CREATE TABLE misses (
  entry_id INTEGER PRIMARY KEY, time_ns INTEGER, function_id INTEGER, nearest_id INTEGER, reason TEXT);
CREATE TABLE miss_facts (
  entry_id INTEGER, position INTEGER, kind TEXT, subject TEXT, before TEXT, now TEXT, file TEXT, line INTEGER,
  PRIMARY KEY (entry_id, position)) WITHOUT ROWID;
CREATE TABLE timings (
  time_ns INTEGER, function_id INTEGER, entry_id INTEGER, size_class INTEGER, side TEXT, duration_ns INTEGER);
CREATE TABLE verdicts (
  time_ns INTEGER, function_id INTEGER, entry_id INTEGER, device TEXT, size_class INTEGER, side TEXT,
  graph_ns INTEGER, eager_ns INTEGER, adj_coef REAL, eager_contains_compiled INTEGER, basis TEXT);
CREATE INDEX verdicts_by_entry ON verdicts (entry_id);
CREATE TABLE evictions (
  entry_id INTEGER PRIMARY KEY, time_ns INTEGER, function_id INTEGER, reason TEXT, hits INTEGER, nodes INTEGER,
  bytes INTEGER, was_covered INTEGER, recompiled_as INTEGER, choice TEXT);
CREATE INDEX evictions_by_function ON evictions (function_id);
CREATE TABLE fallbacks (time_ns INTEGER, function_id INTEGER, file TEXT, line INTEGER, reason TEXT);
CREATE TABLE detours (
  function_id INTEGER, kind TEXT, file TEXT, line INTEGER, reason TEXT, remedy TEXT, count INTEGER, total_ns INTEGER,
  PRIMARY KEY (function_id, kind, file, line, reason)) WITHOUT ROWID;
CREATE TABLE ops (
  time_ns INTEGER, function_id INTEGER, op TEXT, backend TEXT, fallback TEXT, calls INTEGER, total_ns INTEGER,
  compile_ns INTEGER, hits INTEGER, misses INTEGER, casts INTEGER, transfers INTEGER);
CREATE TABLE precision_samples (
  time_ns INTEGER, function_id INTEGER, entry_id INTEGER, precision TEXT, error REAL, mixed_ns INTEGER,
  full_ns INTEGER);
CREATE TABLE devices (name TEXT PRIMARY KEY, reason TEXT, model TEXT, memory_bytes INTEGER);
CREATE TABLE device_libraries (device TEXT, name TEXT, version TEXT, UNIQUE (device, name));
CREATE TABLE device_work (
  time_ns INTEGER, function_id INTEGER, device TEXT, side TEXT, calls INTEGER, transfer_ns INTEGER, launch_ns INTEGER,
  kernel_ns INTEGER, transfers INTEGER, transfer_bytes INTEGER, launches INTEGER, replays INTEGER,
  host_fallbacks INTEGER);
CREATE TABLE settings (time_ns INTEGER, name TEXT, value TEXT, function TEXT, device TEXT, origin TEXT);
CREATE TABLE commands (
  id INTEGER PRIMARY KEY, batch INTEGER, name TEXT, value TEXT, function TEXT DEFAULT '', device TEXT DEFAULT '',
  outcome TEXT);
CREATE TABLE journal (
  id INTEGER PRIMARY KEY, process INTEGER, tick INTEGER, time_ns INTEGER, function_id INTEGER, kind TEXT, data BLOB);
CREATE TABLE forms (id INTEGER PRIMARY KEY, function_id INTEGER, data BLOB);
CREATE TABLE patterns (id INTEGER PRIMARY KEY, data BLOB);
)sql";

std::string list_stats(bool with_types) {
  std::string list;
  const FunctionStats example;
  for_each_field(example, [&]<class T>(const char* name, const T& /*field*/) {
    list += list.empty() ? name : fmt::format(", {}", name);
    if (!with_types) return;
    if constexpr (std::is_same_v<T, std::string>) {
      list += " TEXT";
    } else {
      list += std::is_integral_v<T> ? " INTEGER" : " REAL";
    }
  });
  return list;
}

}  // namespace

std::string session_schema() {
  return fmt::format(
      "PRAGMA application_id = {}; PRAGMA user_version = {}; CREATE TABLE functions (id INTEGER PRIMARY KEY, "
      "{}); {}",
      application_id, format_version, list_stats(true), tables);
}

std::string stats_columns() { return list_stats(false); }

}  // namespace jitscope::storage
