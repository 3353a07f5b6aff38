#include "storage/join/joiner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "storage/format/call_chunk.h"
#include "storage/format/pattern_table.h"
#include "storage/format/sample_chunk.h"
#include "storage/format/varint.h"
#include "storage/join/joined_totals.h"

namespace jitscope::storage {
namespace {

/// No sum of two of these overflows, whatever a file claims.
int64_t bounded(int64_t time_ns) {
  constexpr int64_t most_ns = int64_t{1} << 61;
  return std::clamp(time_ns, -most_ns, most_ns);
}

/// To start and to end, even an idle child runs some code.
constexpr int64_t least_work_ns = 30'000'000;

using Holds = Column::Holds;

}  // namespace

class Joiner::Source {
 public:
  Source(Joiner& joiner, int64_t number)
      : joiner_(joiner), joined_(joiner.joined_), number_(number), ids_(joiner.ids_) {}

  void take(Database& from, const SessionInfo& now) {
    info = now;
    offset_ns_ =
        std::max<int64_t>(0, bounded(bounded(info.started_ns) - bounded(joiner_.before_.started_ns)));
    copy_processes();
    ids_.learn_functions(from);
    for (const Table& table : session_tables()) copy_table(from, table);
    copy_settings(from);
    copy_pins(from);
    copy_policy_inputs(from);
    copy_calls(from);
    copy_samples(from);
  }

  [[nodiscard]] int64_t shifted(int64_t time_ns) const { return bounded(time_ns) + offset_ns_; }

  SessionInfo info;

 private:
  /// Gives the last row that was copied before.
  int64_t advance(Database& from, const std::string& table, const std::string& condition = "") {
    int64_t& last = last_rows_[table];
    return std::exchange(
        last, std::max(last, from.integer(fmt::format("SELECT max(rowid) FROM {} {}", table, condition))));
  }

  [[nodiscard]] int64_t process(int64_t id) const {
    const auto found = processes_.find(id);
    if (found == processes_.end()) varint::report_damage("it refers to a process that it lacks");
    return found->second;
  }

  void copy_processes() {
    for (ProcessInfo each : info.processes) {
      const auto [place, is_new] = processes_.try_emplace(each.id);
      if (is_new) place->second = ++joiner_.last_process_;
      each.id = place->second;
      each.start_ns = shifted(each.start_ns);
      each.duration_ns = bounded(each.duration_ns);
      write_process(joined_, each);
    }
  }

  int64_t translated(Holds holds, int64_t value) {
    switch (holds) {
      case Holds::function: return ids_.function(value);
      case Holds::entry: return ids_.entry(value);
      case Holds::process: return process(value);
      case Holds::time: return shifted(value);
      default: return value;
    }
  }

  void copy_table(Database& from, const Table& table) {
    const std::string own = "main." + table.name;
    switch (table.join) {
      case Table::Join::by_hand: return;
      case Table::Join::keyed: return copy_rows(from, table, own, "");
      case Table::Join::appended:
        return copy_rows(from, table, own,
                         fmt::format("WHERE rowid > {} ORDER BY rowid", advance(from, table.name)));
      case Table::Join::added_up: break;
    }
    const std::string twin = joined_totals::twin_of(table);
    joined_.run(fmt::format("DELETE FROM {} WHERE source = ?", twin), number_);
    copy_rows(from, table, twin, "");
  }

  void copy_rows(Database& from, const Table& table, std::string_view into, const std::string& which) {
    const std::vector<Column> columns = table.columns_in(joiner_.format_);
    const bool is_twin = table.join == Table::Join::added_up;
    const std::vector<std::string_view> marks(columns.size() + (is_twin ? 1 : 0), "?");
    const std::string insert =
        fmt::format("INSERT OR REPLACE INTO {} VALUES ({})", into, fmt::join(marks, ", "));
    for (Query row = from.query(fmt::format("SELECT {} FROM {} {}", names_of(columns), table.name, which));
         row.next();) {
      Query copy = joined_.query(insert);
      if (is_twin) copy.bind(number_);
      for (const Column& column : columns) {
        Cell cell = row.read_cell();
        if (auto* number = std::get_if<int64_t>(&cell)) *number = translated(column.holds, *number);
        copy.bind_cell(cell);
      }
      copy.next();
    }
  }

  /// Most values reach every process, and are listed for the first alone.
  void copy_settings(Database& from) {
    const bool is_first = number_ == 1 && joiner_.before_.processes.empty();
    for (Query row = from.query("SELECT time_ns, name, value, function, device, origin FROM settings WHERE "
                                "rowid > ? ORDER BY rowid",
                                advance(from, "settings"));
         row.next();) {
      int64_t time_ns = 0;
      std::array<std::string_view, 5> words;
      row.read(time_ns, words[0], words[1], words[2], words[3], words[4]);
      joined_.run(
          "INSERT INTO settings SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE ?7 OR NOT EXISTS (SELECT 1 FROM settings "
          "WHERE (name, value, function, device, origin) = (?2, ?3, ?4, ?5, ?6))",
          shifted(time_ns), words[0], words[1], words[2], words[3], words[4], is_first);
    }
  }

  void copy_pins(Database& from) {
    const std::string are_pins = "WHERE name IN ('pin', 'unpin') AND outcome = 'applied'";
    for (Query row =
             from.query(fmt::format("SELECT name, value FROM commands {} AND id > ? ORDER BY id", are_pins),
                        advance(from, "commands", are_pins));
         row.next();) {
      std::string_view name;
      int64_t entry = 0;
      row.read(name, entry);
      joined_.run("INSERT INTO commands (name, value, outcome) VALUES (?, ?, 'applied')", name,
                  ids_.entry(entry));
    }
  }

  void copy_policy_inputs(Database& from) {
    const PatternSaver save = pattern_saver(joined_);
    const PatternLoader load = [this, own = pattern_loader(from)](int64_t key) {
      Pattern pattern = *own(key);
      ids_.apply_to(pattern);
      return std::make_shared<const Pattern>(std::move(pattern));
    };
    for (Query row = from.query("SELECT id, function_id, data FROM forms WHERE id > ? ORDER BY id",
                                advance(from, "forms"));
         row.next();) {
      int64_t id = 0;
      int64_t function = 0;
      std::string_view packed;
      row.read(id, function, packed);
      const std::string repacked = encode_schema(decode_schema(packed, load), save);
      joined_.run("INSERT OR IGNORE INTO forms VALUES (?, ?, ?)", ids_.schema(id), ids_.function(function),
                  Blob{repacked});
    }
    for (Query row = from.query(
             "SELECT process, tick, time_ns, function_id, kind, data FROM journal WHERE id > ? ORDER BY id",
             advance(from, "journal"));
         row.next();) {
      int64_t owner = 0;
      Journaled journaled;
      std::string_view kind;
      std::string_view packed;
      row.read(owner, journaled.tick, journaled.time_ns, journaled.function, kind, packed);
      journaled.input = decode_input(kind, packed, load);
      ids_.apply_to(journaled.input);
      const std::string repacked = encode_input(journaled.input, save);
      joined_.run("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)", process(owner), journaled.tick,
                  shifted(journaled.time_ns), ids_.function(journaled.function), kind, Blob{repacked});
    }
  }

  /// The lower half keeps the number that the system gave it.
  int64_t thread_in(int64_t owner, int64_t thread) {
    const auto own = static_cast<int64_t>(static_cast<uint32_t>(thread));
    const bool is_free = joiner_.threads_.try_emplace(own, owner).first->second == owner;
    return is_free ? own : owner << 32 | own;
  }

  void copy_calls(Database& from) {
    std::vector<Call> calls;
    std::vector<int64_t> values;
    for (Query row = from.query(
             "SELECT process, thread, start_ns, end_ns, data FROM call_chunks WHERE id > ? ORDER BY id",
             advance(from, "call_chunks"));
         row.next();) {
      int64_t owner = 0;
      int64_t thread = 0;
      int64_t start_ns = 0;
      int64_t end_ns = 0;
      std::string_view packed;
      row.read(owner, thread, start_ns, end_ns, packed);
      calls.clear();
      values.clear();
      decode_calls(packed, calls, values);
      ids_.apply_to(calls);
      for (Call& call : calls) call.start_ns = shifted(call.start_ns);
      const std::string repacked = encode_calls(calls, values);
      joined_.run("INSERT INTO call_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", process(owner),
                  thread_in(process(owner), thread), shifted(start_ns), shifted(end_ns), calls.size(),
                  Blob{repacked});
    }
  }

  /// They need no renumbering: a process has its own frames and threads, and times count from a chunk's
  /// start.
  void copy_samples(Database& from) {
    for (Query row = from.query("SELECT process, kind, start_ns, end_ns, work_ns, data FROM sample_chunks "
                                "WHERE id > ? ORDER BY id",
                                advance(from, "sample_chunks"));
         row.next();) {
      int64_t owner = 0;
      std::string_view kind;
      SampleChunk chunk;
      std::string_view packed;
      row.read(owner, kind, chunk.start_ns, chunk.end_ns, chunk.work_ns, packed);
      joined_.run("INSERT INTO sample_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", process(owner), kind,
                  shifted(chunk.start_ns), shifted(chunk.end_ns), chunk.work_ns, Blob{packed});
    }
  }

  Joiner& joiner_;
  Database& joined_;
  int64_t number_;
  Renumbering ids_;
  int64_t offset_ns_ = 0;
  std::map<int64_t, int64_t> processes_;
  std::map<std::string, int64_t> last_rows_;
};

Joiner::Joiner(Database& joined)
    : joined_(joined),
      format_(joined.integer("PRAGMA user_version")),
      before_(read_session_info(joined)),
      ids_(joined) {
  if (!before_.processes.empty()) {
    last_process_ = std::clamp<int64_t>(before_.processes.back().id, 0, INT32_MAX / 2);
  }
  for (Query row = joined.query("SELECT DISTINCT thread, process FROM call_chunks"); row.next();) {
    int64_t thread = 0;
    row.read(thread);
    row.read(threads_[thread]);
  }
  joined_totals::make_twins(joined);
}

Joiner::~Joiner() = default;

SessionInfo Joiner::add(Database& source) {
  const SessionInfo info = read_session_info(source);
  const bool is_idle =
      info.processes.size() == 1 && info.processes[0].is_child && info.dropped == 0 &&
      source.integer("SELECT EXISTS (SELECT 1 FROM functions UNION ALL SELECT 1 FROM ops)") == 0 &&
      source.integer("SELECT total(work_ns) FROM sample_chunks") < least_work_ns;
  if (is_idle) return info;
  std::unique_ptr<Source>& own = sources_[info.id];
  if (!own) own = std::make_unique<Source>(*this, std::ssize(sources_));
  own->take(source, info);
  return info;
}

void Joiner::add_unreadable(const std::string& recording, const std::string& cause) {
  ProcessInfo process{.id = joined_.integer("SELECT id FROM processes WHERE recording = ?", recording),
                      .recording = recording,
                      .name = "an unreadable part",
                      .is_child = true,
                      .outcome = cause};
  if (process.id == 0) process.id = ++last_process_;
  write_process(joined_, process);
}

void Joiner::finish() {
  if (sources_.empty()) return;
  joined_totals::add_up(joined_, format_);
  SessionInfo sum = before_;
  for (const auto& [id, source] : sources_) {
    const SessionInfo& own = source->info;
    sum.folded_calls = bounded(sum.folded_calls) + bounded(own.folded_calls);
    if (own.folded_calls > 0) sum.folded_ns = std::max(sum.folded_ns, source->shifted(own.folded_ns));
    sum.hides_source = sum.hides_source || own.hides_source;
    if (own.policy_version != sum.policy_version) sum.policy_version = 0;
  }
  joined_.run(
      "UPDATE session SET folded_calls = ?, folded_ns = ?, hides_source = ?, policy = ?, (duration_ns, "
      "dropped, complete) = "
      "(SELECT max(start_ns + processes.duration_ns), total(processes.dropped), min(processes.complete) FROM "
      "processes)",
      sum.folded_calls, sum.folded_ns, sum.hides_source, sum.policy_version);
}

}  // namespace jitscope::storage
