#include "storage/read/recording_reader.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "engine/core/memory_pool.h"
#include "engine/records/tally.h"
#include "storage/format/call_chunk.h"
#include "storage/format/pattern_table.h"
#include "storage/format/varint.h"
#include "storage/read/code_reader.h"

namespace jitscope::storage {
namespace {

using replay::Recording;

/// By the id that the session gave a schema: its position among the recording's.
using SchemaPositions = std::unordered_map<SchemaId, SchemaId>;

SchemaPositions read_schemas(Database& db, const PatternLoader& load, Recording& recording) {
  SchemaPositions positions;
  std::map<std::pair<FunctionId, std::string>, SchemaId> known;
  for (Query row = db.query("SELECT id, function_id, data FROM forms"); row.next();) {
    SchemaId id = 0;
    std::pair<FunctionId, std::string> contents;
    row.read(id, contents.first, contents.second);
    const auto [place, is_new] = known.emplace(contents, recording.schemas.size());
    positions[id] = place->second;
    if (!is_new) continue;
    recording.schemas.push_back({contents.first, decode_schema(contents.second, load)});
    recording.schemas.back().schema.id = place->second;
  }
  return positions;
}

/// A schema may have been dropped, and then the signature is unknown.
void renumber_schemas(std::span<Call> calls, const SchemaPositions& positions, const Recording& recording) {
  SchemaId id = 0;
  SchemaId position = 0;
  for (Call& call : calls) {
    if (call.schema != id) {
      const auto found = positions.find(id = call.schema);
      position = found == positions.end() ? 0 : found->second;
    }
    const auto& [function, schema] = recording.schemas[position];
    call.schema = function == call.function && schema.columns.size() == call.value_count ? position : 0;
  }
}

/// Rows are read in the order of `processes`, which is by id.
Recording::Process& process_in(Query& row, Recording& recording) {
  int64_t id = 0;
  row.read(id);
  const auto found = std::ranges::lower_bound(recording.processes, id, {}, &Recording::Process::id);
  if (found == recording.processes.end() || found->id != id) {
    varint::report_damage("it refers to a process that it lacks");
  }
  return *found;
}

std::vector<Recording::Stretch> read_calls(Database& db, const SchemaPositions& schemas,
                                           Recording& recording) {
  constexpr int64_t most_calls = int64_t{1} << 31;
  // No call takes under three bytes, whatever the file claims.
  const int64_t count = db.integer("SELECT total(min(calls, length(data) / 3)) FROM call_chunks");
  if (count > most_calls) throw UserError("the session has too many calls to replay; record a shorter run");
  recording.calls.reserve(std::max<int64_t>(count, 0));
  ask_for_huge_pages(recording.calls.data(), recording.calls.capacity() * sizeof(Call));
  std::vector<Recording::Stretch> stretches;
  // Sorted apart from their data.
  for (Query chunk = db.query("SELECT CAST(process AS INTEGER), id FROM call_chunks ORDER BY 1, 2");
       chunk.next();) {
    ++process_in(chunk, recording).stretches;
    int64_t id = 0;
    chunk.read(id);
    Query row = db.query("SELECT thread, data FROM call_chunks WHERE id = ?", id);
    if (!row.next()) varint::report_damage("a chunk of calls is missing");
    int64_t thread = 0;
    std::string_view packed;
    row.read(thread, packed);
    const size_t before = recording.calls.size();
    decode_calls(packed, recording.calls, recording.values);
    renumber_schemas(std::span(recording.calls).subspan(before), schemas, recording);
    stretches.push_back({thread, recording.calls.size() - before});
  }
  return stretches;
}

/// A prediction covers only the calls that are left, and so must what it is set against.
void leave_out_folded_calls(Recording& recording) {
  std::map<FunctionId, Tally> tallies;
  for (const Call& call : recording.calls) tallies[call.function].add(call);
  for (auto& [id, stats] : recording.functions) {
    const FunctionStats left = tallies[id].stats();
    for (const auto count : {&FunctionStats::calls, &FunctionStats::graph_calls, &FunctionStats::eager_calls,
                             &FunctionStats::hits, &FunctionStats::misses}) {
      stats.*count = left.*count;
    }
    stats.total_seconds = left.total_seconds;
    stats.self_seconds = left.self_seconds;
  }
}

}  // namespace

Recording read_recording(SessionReader& session) {
  Database& db = session.database();
  const SessionInfo& info = session.info();
  Recording recording{.hardware = info.hardware,
                      .policy_version = info.policy_version,
                      .duration_ns = info.duration_ns,
                      .dropped = info.dropped,
                      .folded_calls = info.folded_calls,
                      .is_complete = info.complete,
                      .hides_numbers = info.hides_source};
  for (const ProcessInfo& process : info.processes) {
    recording.processes.push_back({process.id, process.is_child, process.start_ns, process.duration_ns});
    if (process.calls > 0 && process.hardware != info.hardware) recording.has_mixed_hardware = true;
  }
  for (FunctionRow& function : session.functions()) {
    recording.functions[function.id] = std::move(function.stats);
  }
  for (Query row = db.query("SELECT entry_id, reason FROM evictions"); row.next();) {
    EntryId entry = 0;
    row.read(entry);
    row.read(recording.evictions[entry]);
  }

  recording.schedules = read_kept_schedules(session);

  const PatternLoader load = pattern_loader(db);
  for (Query row = db.query("SELECT CAST(process AS INTEGER), tick, time_ns, function_id, kind, data FROM "
                            "journal ORDER BY 1, id");
       row.next();) {
    ++process_in(row, recording).inputs;
    Journaled& journaled = recording.journal.emplace_back();
    std::string_view kind;
    std::string_view packed;
    row.read(journaled.tick, journaled.time_ns, journaled.function, kind, packed);
    journaled.input = decode_input(kind, packed, load);
  }
  recording.put_in_order(read_calls(db, read_schemas(db, load, recording), recording));
  if (recording.folded_calls > 0) leave_out_folded_calls(recording);
  return recording;
}

}  // namespace jitscope::storage
