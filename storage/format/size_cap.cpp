#include "storage/format/size_cap.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "storage/format/call_chunk.h"
#include "storage/format/journal_codec.h"
#include "storage/format/pattern_table.h"
#include "storage/format/sample_folding.h"
#include "storage/format/schema.h"

namespace jitscope::storage {
namespace {

constexpr int64_t smallest_cap = 1'000'000;
/// No ring is drained during a fold, so even under a large cap it frees little at a time.
constexpr int64_t most_slack = 4 << 20;
/// A replay needs some builds to know their cost, and some schemas may be in use again later. One of each is
/// kept for this many bytes of the cap, whatever its age.
constexpr int64_t bytes_per_kept_record = 8192;
constexpr int64_t folded_frames_per_record = 16;
constexpr int64_t most_folded_frames = 20'000;

int64_t file_bytes(Database& session) {
  return session.integer("PRAGMA page_count") * session.integer("PRAGMA page_size");
}

int64_t used_bytes(Database& session) {
  return file_bytes(session) - session.integer("PRAGMA freelist_count") * session.integer("PRAGMA page_size");
}

void fold_entries(Database& session, int64_t horizon_ns) {
  const char* ended =
      "(SELECT id FROM processes WHERE id > 1 AND start_ns + duration_ns <= ?1 AND id NOT IN (SELECT process "
      "FROM call_chunks))";
  const std::string gone = fmt::format(
      "(SELECT entry_id FROM evictions WHERE time_ns <= ?1 UNION SELECT id FROM entries WHERE process IN {})",
      ended);
  for (const Table& table : session_tables()) {
    const bool has_entry = std::ranges::count(table.columns, "entry_id", &Column::name) > 0;
    if (table.cap == Table::Cap::deleted_with_entry || (table.cap == Table::Cap::deleted && has_entry)) {
      session.run(fmt::format("DELETE FROM main.{} WHERE entry_id IN {}", table.name, gone), horizon_ns);
    }
  }
  session.run(fmt::format("DELETE FROM entries WHERE id IN {}", gone), horizon_ns);
  session.run("DELETE FROM evictions WHERE time_ns <= ?", horizon_ns);
  session.run(fmt::format("DELETE FROM journal WHERE process IN {}", ended), horizon_ns);
}

void keep_latest(Database& session, int64_t horizon_ns, const Table& table, std::string_view key) {
  session.run(
      fmt::format(
          "DELETE FROM main.{0} WHERE time_ns <= ?1 AND rowid NOT IN (SELECT max(rowid) FROM main.{0} "
          "WHERE time_ns <= ?1 GROUP BY {1})",
          table.name, key),
      horizon_ns);
}

/// Reports add these rows up, so one row takes the place of the old ones of each key.
void fold_sums(Database& session, int64_t horizon_ns, const Table& table) {
  const std::vector<Column> columns = table.columns_in(session.integer("PRAGMA user_version"));
  std::vector<Column> key;
  std::vector<std::string> values;
  for (const Column& column : columns) {
    const bool is_time = column.holds == Column::Holds::time;
    if (!is_time && column.total.empty()) key.push_back(column);
    const std::string& value = column.total.empty() ? column.name : column.total;
    values.push_back(is_time ? "?1" : value);
  }
  // Under the newest one's rowid, which a live reader has copied already.
  session.run(fmt::format("INSERT OR REPLACE INTO main.{0} (rowid, {1}) SELECT max(rowid), {2} FROM main.{0} "
                          "WHERE time_ns <= ?1 GROUP BY {3}",
                          table.name, names_of(columns), fmt::join(values, ", "), names_of(key)),
              horizon_ns);
  keep_latest(session, horizon_ns, table, names_of(key));
}

void fold_until(Database& session, int64_t horizon_ns, int64_t kept_records) {
  // The newest row stays, or its id would be used again, and a live reader would miss that one.
  const char* old_chunks = "call_chunks WHERE end_ns <= ?1 AND id < (SELECT max(id) FROM call_chunks)";
  session.run(fmt::format("UPDATE session SET folded_ns = max(folded_ns, ?1), folded_calls = folded_calls + "
                          "(SELECT coalesce(sum(calls), 0) FROM {})",
                          old_chunks),
              horizon_ns);
  session.run(fmt::format("DELETE FROM {}", old_chunks), horizon_ns);
  for (const Table& table : session_tables()) {
    if (table.cap == Table::Cap::deleted) {
      session.run(fmt::format("DELETE FROM main.{} WHERE time_ns <= ?", table.name), horizon_ns);
    }
    if (table.cap == Table::Cap::latest_per_function) keep_latest(session, horizon_ns, table, "function_id");
    if (table.cap == Table::Cap::added_up) fold_sums(session, horizon_ns, table);
  }
  fold_entries(session, horizon_ns);
  fold_samples(session, horizon_ns, std::min(most_folded_frames, folded_frames_per_record * kept_records));
  session.run(
      "DELETE FROM journal WHERE time_ns <= ? AND id <= (SELECT max(id) FROM journal) - ? AND kind IN "
      "('captured', 'ordered', 'compiled', 'grew', 'idled')",
      horizon_ns, kept_records);
}

void delete_unless_in(Database& session, std::string_view table, const std::set<int64_t>& needed) {
  std::vector<int64_t> unneeded;
  for (Query row = session.query(fmt::format("SELECT id FROM {}", table)); row.next();) {
    uint64_t id = 0;
    row.read(id);
    if (!needed.contains(static_cast<int64_t>(id))) unneeded.push_back(static_cast<int64_t>(id));
  }
  for (const int64_t id : unneeded) session.run(fmt::format("DELETE FROM {} WHERE id = ?", table), id);
}

void delete_unused_schemas(Database& session, int64_t kept_records) {
  std::set<int64_t> needed;
  for (Query row = session.query("SELECT id FROM forms ORDER BY id DESC LIMIT ?", kept_records);
       row.next();) {
    int64_t id = 0;
    row.read(id);
    needed.insert(id);
  }
  for (Query row = session.query("SELECT data FROM call_chunks"); row.next();) {
    std::string_view packed;
    row.read(packed);
    std::vector<Call> calls;
    std::vector<int64_t> values;
    decode_calls(packed, calls, values);
    for (const Call& call : calls) needed.insert(call.schema);
  }
  delete_unless_in(session, "forms", needed);
}

void delete_unused_patterns(Database& session) {
  std::set<int64_t> needed;
  const PatternLoader note = [&, load = pattern_loader(session)](int64_t key) {
    needed.insert(key);
    return load(key);
  };
  std::string_view kind;
  std::string_view packed;
  for (Query row = session.query("SELECT data FROM forms"); row.next();) {
    row.read(packed);
    decode_schema(packed, note);
  }
  for (Query row = session.query("SELECT kind, data FROM journal"); row.next();) {
    row.read(kind, packed);
    decode_input(kind, packed, note);
  }
  delete_unless_in(session, "patterns", needed);
}

}  // namespace

int64_t parse_size_cap(std::string_view text) {
  int64_t bytes = 0;
  try {
    bytes = text.empty() ? 0 : parse_bytes(text);
  } catch (const UserError& valid) {
    throw UserError(fmt::format("a session's size cap must be {}, not '{}'", valid.what(), text));
  }
  if (bytes > 0 && bytes < smallest_cap) {
    throw UserError(fmt::format("a session's size cap must be 1MB or more, not '{}'", text));
  }
  return bytes;
}

void fold_old_calls(Database& session, int64_t most_bytes) {
  if (most_bytes < smallest_cap) return;
  const int64_t slack = std::min(most_slack, most_bytes / 6);
  if (used_bytes(session) <= most_bytes - slack) return;
  const int64_t wanted = most_bytes - 2 * slack;
  const int64_t kept_records = most_bytes / bytes_per_kept_record;
  session.write_atomically([&] {
    int64_t chunks = INT64_MAX;
    for (int64_t used = used_bytes(session); used > wanted; used = used_bytes(session)) {
      // By chunks and not by time, because most of a session may stem from a short part of the run.
      const int64_t before = std::exchange(chunks, session.integer("SELECT count(*) FROM call_chunks"));
      if (chunks == before) break;
      const double share =
          std::clamp(static_cast<double>(used - wanted) / static_cast<double>(used), 0.005, 0.125);
      const int64_t horizon_ns = chunks < 2 ? session.integer("SELECT duration_ns FROM session")
                                            : session.integer(
                                                  "SELECT end_ns FROM call_chunks WHERE id < (SELECT max(id) "
                                                  "FROM call_chunks) ORDER BY end_ns LIMIT 1 OFFSET ?",
                                                  static_cast<int64_t>(share * static_cast<double>(chunks)));
      fold_until(session, horizon_ns, kept_records);
      // Both read everything, which only a program that compiles all the time needs.
      if (session.integer("SELECT count(*) FROM forms") > 2 * kept_records) {
        delete_unused_schemas(session, kept_records);
      }
      if (session.integer("SELECT count(*) FROM patterns") > 2 * kept_records) {
        delete_unused_patterns(session);
      }
    }
  });
}

bool shrink_to_cap(Database& session, int64_t most_bytes) {
  if (most_bytes < smallest_cap || file_bytes(session) <= most_bytes) return true;
  fold_old_calls(session, most_bytes);
  session.execute("VACUUM");
  return file_bytes(session) <= most_bytes;
}

}  // namespace jitscope::storage
