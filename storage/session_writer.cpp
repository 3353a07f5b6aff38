#include "storage/session_writer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/core/overloaded.h"
#include "storage/call_chunk.h"
#include "storage/schema.h"

namespace jitscope::storage {
namespace {

constexpr ptrdiff_t most_calls_per_chunk = 16'384;

std::string replace_function_sql() {
  std::string sql = "INSERT OR REPLACE INTO functions (id, " + stats_columns() + ") VALUES (?";
  const FunctionStats example;
  for_each_field(example, [&](const char* /*name*/, const auto& /*field*/) { sql += ", ?"; });
  return sql + ")";
}

}  // namespace

void SessionWriter::write(EventBatch batch, int64_t now_ns) {
  add_to_totals(batch);
  dropped_ += batch.dropped;
  try {
    session_.write_atomically([&] {
      for (const Event& event : batch.events) write_event(event);
      for (auto& [thread, calls] : batch.threads) write_calls(thread, calls);
      write_guard_failures(batch.failures);
      write_totals();
      session_.run("UPDATE session SET duration_ns = ?, dropped = ?", now_ns - start_ns_, dropped_);
    });
  } catch (const DatabaseError&) {
    dropped_ += std::ssize(batch.events) + std::ssize(batch.failures);
    for (const auto& [thread, calls] : batch.threads) dropped_ += std::ssize(calls);
    throw;
  }
  changed_.clear();
}

void SessionWriter::mark_complete(const std::string& outcome) {
  session_.run("UPDATE session SET complete = 1, outcome = ?, dropped = ?", outcome, dropped_);
}

void SessionWriter::add_to_totals(const EventBatch& batch) {
  const auto tally_of = [&](FunctionId function) -> Tally& {
    return tallies_[*changed_.insert(function).first];
  };
  for (const auto& [thread, calls] : batch.threads) {
    for (const Call& call : calls) tally_of(call.function).add(call);
  }
  for (const Event& event : batch.events) {
    if (event.function != 0) tally_of(event.function).add(event.what);
  }
}

void SessionWriter::write_event(const Event& event) {
  const int64_t time = event.time_ns - start_ns_;
  const FunctionId function = event.function;
  Database& db = session_;
  std::visit(
      Overloaded{
          [&](const EntryAdded& added) {
            db.run(
                "INSERT OR IGNORE INTO entries (id, function_id, time_ns, signature, nodes, capture_ns, "
                "graph) VALUES (?, ?, ?, ?, ?, ?, ?)",
                added.entry, function, time, added.signature, added.nodes, added.capture_ns, added.graph);
            for (size_t position = 0; position < added.guards.size(); ++position) {
              const auto& [subject, fact, file, line] = added.guards[position];
              db.run("INSERT OR IGNORE INTO guards VALUES (?, ?, ?, ?, ?, ?, 0)", added.entry, position,
                     subject, fact, file, line);
            }
            for (const FunctionId callee : added.inlined) {
              db.run("INSERT INTO inlined VALUES (?, ?)", added.entry, callee);
            }
          },
          [&](const EntryCompiled& compiled) {
            db.run(
                "UPDATE entries SET compile_ns = ?, kernels = ?, code_bytes = ?, error = nullif(?, '') WHERE "
                "id = ?",
                compiled.compile_ns, compiled.kernels, compiled.code_bytes, compiled.error, compiled.entry);
          },
          [&](const Missed& miss) {
            db.run("INSERT INTO misses VALUES (?, ?, ?, ?, ?)", time, function, miss.nearest, miss.guard,
                   miss.reason);
          },
          [&](const Sampled& sample) {
            db.run("INSERT INTO timings VALUES (?, ?, ?, ?, ?)", time, function, sample.entry,
                   name_of(sample.side), sample.duration_ns);
          },
          [&](const Decided& verdict) {
            db.run("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", time, function, verdict.entry,
                   name_of(verdict.side), verdict.graph_ns, verdict.eager_ns, verdict.adj_coef,
                   verdict.eager_contains_compiled);
          },
          [&](const Evicted& victim) {
            db.run("INSERT OR IGNORE INTO evictions VALUES (?, ?, ?, ?, ?, ?)", victim.entry, time, function,
                   victim.limit, victim.hits, victim.nodes);
          },
          [&](const FellBack& why) {
            db.run("INSERT INTO fallbacks VALUES (?, ?, ?, ?, ?)", time, function, why.file, why.line,
                   why.reason);
          },
          [&](const EntryGrew& grew) {
            db.run(
                "UPDATE entries SET nodes = nodes + ?, compile_ns = compile_ns + ?, graph = graph || ? WHERE "
                "id = ?",
                grew.nodes, grew.compile_ns, grew.graph, grew.entry);
          },
          [&](const Detour& detour) {
            db.run("INSERT OR REPLACE INTO detours VALUES (?, ?, ?, ?, ?, ?, ?, ?)", function, detour.kind(),
                   detour.file, detour.line, detour.reason, detour.remedy, detour.count, detour.total_ns);
          },
          [&](const SettingChange& change) {
            const auto& [name, value, scope] = change.assignment;
            db.run("INSERT INTO settings VALUES (?, ?, ?, ?, ?)", time, name, value, scope,
                   name_of(change.origin));
          },
          [](const auto& /*only_in_the_totals*/) {},
      },
      event.what);
}

void SessionWriter::write_calls(int64_t thread, std::vector<Call>& calls) {
  for (Call& call : calls) call.start_ns -= start_ns_;
  std::ranges::stable_sort(calls, {}, &Call::function);
  for (auto first = calls.begin(); first != calls.end();) {
    const auto limit = first + std::min(most_calls_per_chunk, calls.end() - first);
    const auto last = std::ranges::upper_bound(first, limit, first->function, {}, &Call::function);
    write_chunk(thread, {first, last});
    first = last;
  }
}

void SessionWriter::write_chunk(int64_t thread, std::span<const Call> calls) {
  const FunctionId function = calls[0].function;
  std::map<Side, std::vector<int64_t>> durations;
  std::map<FunctionId, std::pair<int64_t, int64_t>> by_parent;
  std::map<EntryId, int64_t> hits;
  for (const Call& call : calls) {
    durations[call.side()].push_back(call.run_ns());
    auto& [count, total_ns] = by_parent[call.parent];
    ++count;
    total_ns += call.duration_ns;
    if (call.has(Call::hit)) ++hits[call.entry];
  }

  const int64_t start_ns = std::ranges::min(calls, {}, &Call::start_ns).start_ns;
  const std::string packed = encode_calls(calls);
  const int64_t chunk = session_.integer(
      "INSERT INTO call_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id", function, thread, start_ns,
      calls.back().start_ns + calls.back().duration_ns, calls.size(), Blob{packed});
  for (const auto& [side, times] : durations) {
    const auto [fastest, slowest] = std::ranges::minmax(times);
    session_.run("INSERT INTO call_summaries VALUES (?, ?, ?, ?, ?, ?, ?)", chunk, name_of(side),
                 times.size(), fastest, median(times), slowest, std::reduce(times.begin(), times.end()));
  }
  for (const auto& [parent, sums] : by_parent) {
    session_.run(
        "INSERT INTO callers VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET calls = calls + ?3, total_ns "
        "= total_ns + ?4",
        function, parent, sums.first, sums.second);
  }
  for (const auto& [entry, count] : hits) {
    session_.run("UPDATE entries SET hits = hits + ? WHERE id = ?", count, entry);
  }
}

void SessionWriter::write_guard_failures(const std::vector<GuardFailure>& failures) {
  std::map<std::pair<EntryId, uint32_t>, int64_t> counts;
  for (const GuardFailure& failure : failures) ++counts[{failure.entry, failure.guard}];
  for (const auto& [guard, count] : counts) {
    session_.run("UPDATE guards SET failures = failures + ? WHERE entry_id = ? AND position = ?", count,
                 guard.first, guard.second);
  }
}

void SessionWriter::write_totals() {
  static const std::string sql = replace_function_sql();
  for (const FunctionId function : changed_) {
    Query row = session_.query(sql, function);
    const FunctionStats stats = tallies_[function].stats();
    for_each_field(stats, [&](const char* /*name*/, const auto& field) { row.bind(field); });
    row.next();
  }
}

}  // namespace jitscope::storage
