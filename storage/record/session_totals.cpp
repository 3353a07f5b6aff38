#include "storage/record/session_totals.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "storage/format/schema.h"

namespace jitscope::storage {
namespace {

std::string replace_function_sql() {
  std::string sql = "INSERT OR REPLACE INTO functions (id, " + stats_columns() + ") VALUES (?";
  const FunctionStats example;
  for_each_field(example, [&](const char* /*name*/, const auto& /*field*/) { sql += ", ?"; });
  return sql + ")";
}

/// Not made at its first use, which a fork could interrupt.
const std::string replace_function = replace_function_sql();

}  // namespace

void SessionTotals::Sum::add(const Call& call, int64_t duration_ns) {
  calls += call.iterations;
  total_ns += duration_ns;
  min_ns = std::min(min_ns, call.share_of_each(duration_ns));
  max_ns = std::max(max_ns, call.share_of_each(duration_ns));
}

SessionTotals::Account& SessionTotals::change(FunctionId function) {
  Account& account = accounts_[function];
  if (!std::exchange(account.has_changed, true)) changed_.push_back(function);
  return account;
}

void SessionTotals::add(const EventBatch& batch) {
  for (const EventBatch::ThreadCalls& own : batch.threads) {
    for (const Call& call : own.calls) {
      Account& account = change(call.function);
      account.tally.add(call);
      account.by_device[call.device][call.side()].add(call, call.run_ns());
      account.by_parent[call.parent].add(call, call.duration_ns);
      if (call.has(Call::hit)) account.unwritten_hits[call.entry] += call.iterations;
    }
  }
  std::ranges::copy(std::exchange(just_freed_, {}), std::back_inserter(freed_));
  for (const Event& event : batch.events) {
    const auto* journaled = std::get_if<Journaled>(&event.what);
    if (journaled != nullptr && std::holds_alternative<input::Retired>(journaled->input)) {
      just_freed_.push_back(event.function);
    }
    // The journal also speaks of functions that are not called during the recording.
    if (event.function != 0 && journaled == nullptr) {
      change(event.function).tally.add(event.what);
    }
  }
}

void SessionTotals::write(Database& session) const {
  for (const FunctionId function : changed_) {
    const Account& account = accounts_.at(function);
    Query row = session.query(replace_function, function);
    const FunctionStats stats = account.tally.stats();
    for_each_field(stats, [&](const char* /*name*/, const auto& field) { row.bind(field); });
    row.next();
    for (const auto& [device, sums] : account.by_device) {
      for (const Side side : {Side::graph, Side::eager}) {
        const Sum& sum = sums[side];
        if (sum.calls == 0) continue;
        // The stats have that of the latest device already, and a median is dear.
        std::optional<double> median = side == Side::graph ? stats.graph_seconds : stats.eager_seconds;
        if (device.name() != stats.device) median = account.tally.median_seconds(device, side);
        if (median) *median *= 1e9;
        session.run("INSERT OR REPLACE INTO call_summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", function,
                    device.name(), name_of(side), sum.calls, sum.min_ns, sum.max_ns, sum.total_ns, median);
      }
    }
    for (const auto& [parent, sum] : account.by_parent) {
      session.run("INSERT OR REPLACE INTO callers VALUES (?, ?, ?, ?)", function, parent, sum.calls,
                  sum.total_ns);
    }
    for (const auto& [entry, hits] : account.unwritten_hits) {
      session.run("UPDATE entries SET hits = hits + ? WHERE id = ?", hits, entry);
    }
  }
}

void SessionTotals::mark_written() {
  for (const FunctionId function : std::exchange(changed_, {})) {
    accounts_[function].has_changed = false;
    accounts_[function].unwritten_hits.clear();
  }
  for (const FunctionId function : std::exchange(freed_, {})) {
    accounts_.erase(function);
    for (auto& [callee, account] : accounts_) account.by_parent.erase(function);
  }
}

}  // namespace jitscope::storage
