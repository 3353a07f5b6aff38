#include "storage/read/history_reader.h"

#include <algorithm>

#include "engine/core/cancellation.h"
#include "engine/core/clock.h"
#include "storage/format/pattern_table.h"

namespace jitscope::storage {
namespace {

/// Null where the row that it refers to was dropped.
EntryLife* find_entry(History& history, EntryId id) {
  const EntryLife* found = history.entry(id);
  return found == nullptr ? nullptr : &history.entries[found - history.entries.data()];
}

FunctionHistory* find_function(History& history, FunctionId id) {
  const auto found = history.function_positions.find(id);
  return found == history.function_positions.end() ? nullptr : &history.functions[found->second];
}

/// Calls `read(entry, row)` for each row, whose first column must be an entry's id.
template <class Read>
void for_each_entry_row(Database& db, History& history, const std::string& sql, const Read& read) {
  for (Query row = db.query(sql); row.next();) {
    EntryId id = 0;
    row.read(id);
    if (EntryLife* entry = find_entry(history, id)) read(*entry, row);
  }
}

void read_functions(SessionReader& session, History& history) {
  for (FunctionRow& function : session.functions()) {
    // Checked here, so that no view has to.
    stored_device(function.stats.device);
    history.function_positions[function.id] = history.functions.size();
    history.functions.push_back({std::move(function)});
  }
  for (Query row = session.database().query(
           "SELECT function_id, time_ns, verdict, reason FROM standings ORDER BY rowid");
       row.next();) {
    FunctionId id = 0;
    std::pair<int64_t, StatusRow> status;
    std::string_view verdict;
    row.read(id, status.first, verdict, status.second.reason);
    status.second.verdict = verdict_named(verdict);
    if (FunctionHistory* function = find_function(history, id)) {
      function->statuses.push_back(std::move(status));
    }
  }
  for (const DeviceUse& use : read_device_uses(session.database())) {
    if (FunctionHistory* function = find_function(history, use.function)) function->uses.push_back(use);
  }
}

void read_entries(Database& db, History& history) {
  for (Query row = db.query("SELECT id, function_id, signature, reach, seat, inherited, error, time_ns, "
                            "device, process FROM entries "
                            "WHERE id BETWEEN 1 AND 0xFFFFFFFF ORDER BY id");
       row.next();) {
    EntryLife entry;
    std::string device;
    row.read(entry.id, entry.function, entry.signature, entry.reach, entry.mask_bit, entry.is_inherited,
             entry.error, entry.added_ns, device, entry.process);
    entry.device = stored_device(device);
    entry.signature_on_any_device = entry.signature;
    if (!entry.device.is_cpu()) {
      entry.signature += (entry.signature.empty() ? "device: " : ", device: ") + device;
    }
    if (history.info.processes.size() > 1) {
      entry.signature += (entry.signature.empty() ? "in " : ", in ") + history.name_of_process(entry.process);
    }
    entry.recorded_as = entry.id;
    entry.mask_bit = std::min(entry.mask_bit, last_mask_bit);
    FunctionHistory* function = find_function(history, entry.function);
    if (function == nullptr) continue;
    function->entries.push_back(history.entries.size());
    history.entries.push_back(std::move(entry));
  }
}

void read_lives(Database& db, History& history) {
  for_each_entry_row(
      db, history,
      "SELECT entry_id, kind, time_ns, start_ns, duration_ns, nodes, bytes FROM builds ORDER BY rowid",
      [](EntryLife& entry, Query& row) {
        Build& build = entry.builds.emplace_back();
        std::string_view kind;
        row.read(kind, build.time_ns, build.start_ns, build.duration_ns, build.nodes, build.bytes);
        if (kind != "capture") build.kind = kind == "compile" ? Build::Kind::compile : Build::Kind::growth;
        if (kind == "compile") entry.compiled_ns = build.time_ns;
      });
  for_each_entry_row(db, history,
                     "SELECT entry_id, time_ns, reason, hits, nodes, bytes, was_covered, choice, "
                     "recompiled_as FROM evictions",
                     [&](EntryLife& entry, Query& row) {
                       Evicted& evicted = entry.eviction.emplace(Evicted{entry.id});
                       row.read(entry.gone_ns, evicted.cause, evicted.hits, evicted.nodes, evicted.bytes,
                                evicted.was_covered, evicted.choice, entry.rebuilt_as);
                       if (EntryLife* later = find_entry(history, entry.rebuilt_as)) {
                         later->rebuilds = entry.id;
                       }
                     });
  for_each_entry_row(db, history, "SELECT entry_id, nearest_id FROM misses",
                     [](EntryLife& entry, Query& row) { row.read(entry.miss.nearest); });
  for_each_entry_row(db, history, "SELECT entry_id, subject, before, now, file, line FROM miss_facts",
                     [](EntryLife& entry, Query& row) {
                       Missed::Difference& each = entry.miss.differences.emplace_back();
                       row.read(each.subject, each.before, each.now, each.file, each.line);
                     });
  for_each_entry_row(db, history,
                     "SELECT entry_id, time_ns, side, graph_ns, eager_ns, adj_coef, device, size_class FROM "
                     "verdicts ORDER BY rowid",
                     [](EntryLife& entry, Query& row) {
                       auto& [time_ns, verdict] = entry.verdicts.emplace_back();
                       std::string_view side;
                       row.read(time_ns, side, verdict.graph_ns, verdict.eager_ns, verdict.adj_coef,
                                verdict.device, verdict.size_class);
                       verdict.side = side_named(side);
                     });
}

void find_eager_medians(History& history) {
  std::map<std::tuple<FunctionId, uint64_t, uint8_t>, WeightedMedian> medians;
  history.calls.for_each_total({}, [&](const CallTotals& totals) {
    if (totals.plain_calls == 0) return;
    const EntryLife* entry = history.entry(totals.entry);
    medians[{totals.function, entry == nullptr ? totals.device.code() : entry->reach, totals.size_class}].add(
        totals.plain_median_ns, totals.plain_calls);
  });
  for (auto& [key, median] : medians) {
    if (const std::optional<double> value = median.take()) {
      history.eager_medians_ns[key] = static_cast<float>(*value);
    }
  }
}

}  // namespace

bool HistoryReader::read_calls(Database& db, int64_t patience_ns, const std::stop_token& stop) {
  const int64_t start_ns = now_ns();
  for (Query row = db.query("SELECT id, thread, process, data FROM call_chunks WHERE id > ? ORDER BY id",
                            last_chunk_);
       row.next();) {
    check_for_stop(stop);
    int64_t thread = 0;
    std::string_view packed;
    row.read(last_chunk_, thread);
    row.read(threads_[thread], packed);
    calls_.add(thread, packed);
    if (now_ns() - start_ns > patience_ns) return !row.next();
  }
  return true;
}

void HistoryReader::read_schemas(Database& db) {
  if (db.integer("SELECT max(id) FROM forms") <= last_schema_) return;
  auto schemas = std::make_shared<std::unordered_map<SchemaId, CallSchema>>(*schemas_);
  const PatternLoader load = pattern_loader(db);
  for (Query row = db.query("SELECT id, data FROM forms WHERE id > ? ORDER BY id", last_schema_);
       row.next();) {
    std::string_view packed;
    row.read(last_schema_, packed);
    schemas->emplace(last_schema_, decode_schema(packed, load));
  }
  schemas_ = std::move(schemas);
}

void HistoryReader::read_journal(Database& db) {
  const PatternLoader load = pattern_loader(db);
  for (Query row =
           db.query("SELECT process, time_ns, function_id, kind, data FROM journal WHERE id > ? AND kind IN "
                    "('commanded', 'retired', 'introduced') ORDER BY id",
                    last_input_);
       row.next();) {
    auto& [process, journaled] = journal_.emplace_back();
    std::string_view kind;
    std::string_view packed;
    row.read(process, journaled.time_ns, journaled.function, kind, packed);
    journaled.input = decode_input(kind, packed, load);
  }
  last_input_ = db.integer("SELECT max(id) FROM journal");
}

void HistoryReader::apply_journal(History& history) const {
  const auto pin = [&](EntryId id, int64_t time_ns, bool pins) {
    if (EntryLife* entry = find_entry(history, id)) entry->pinnings.emplace_back(time_ns, pins);
  };
  for (const auto& [process, journaled] : journal_) {
    if (const auto* commanded = std::get_if<input::Commanded>(&journaled.input)) {
      pin(commanded->command.entry, journaled.time_ns,
          commanded->command.action == EntryCommand::Action::pin);
    } else if (const auto* introduced = std::get_if<input::Introduced>(&journaled.input)) {
      for (const input::Introduced::Entry& entry : introduced->entries) {
        pin(entry.id, journaled.time_ns, entry.is_pinned);
      }
    } else if (const FunctionHistory* function = history.function(journaled.function)) {
      for (const size_t position : function->entries) {
        EntryLife& entry = history.entries[position];
        if (entry.process == process) entry.gone_ns = std::min(entry.gone_ns, journaled.time_ns);
      }
    }
  }
}

History HistoryReader::read(SessionReader& session, int64_t patience_ns, const std::stop_token& stop) {
  Database& db = session.database();
  // A view keeps its ids as processes join it, but folding them into the file may also fold its old calls.
  const SessionInfo& info = session.info();
  const std::pair numbering(info.numbering, info.numbering == 0 ? info.processes.size() : 0);
  if (numbering != numbering_) {
    *this = {};
    numbering_ = numbering;
  }
  History history{.info = session.info(), .settings = session.settings()};
  read_functions(session, history);
  read_entries(db, history);
  read_lives(db, history);
  read_journal(db);
  apply_journal(history);
  read_schemas(db);
  history.schemas = schemas_;
  history.samples = samples_.read(session, stop);
  history.is_partial = !read_calls(db, patience_ns, stop);
  history.calls = calls_.index();
  history.threads = threads_;
  find_eager_medians(history);
  return history;
}

}  // namespace jitscope::storage
