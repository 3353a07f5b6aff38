#include "views/analysis/cache_usage.h"

#include <algorithm>

namespace jitscope::views {
namespace {

void add_changes_of(const storage::EntryLife& entry, int64_t storage::Build::* amount,
                    Usage::Steps& changes) {
  for (const storage::Build& build : entry.builds) {
    if (build.time_ns < entry.gone_ns) changes.emplace_back(build.time_ns, build.*amount);
  }
  if (entry.gone_ns != storage::never_ns) {
    changes.emplace_back(entry.gone_ns, -entry.size_at(entry.gone_ns - 1, amount));
  }
}

void accumulate(Usage::Steps& changes) {
  std::ranges::sort(changes);
  int64_t sum = 0;
  for (auto& [time_ns, change] : changes) change = sum += change;
}

}  // namespace

int64_t Usage::value_at(const Steps& steps, int64_t time_ns) {
  const auto later = std::ranges::upper_bound(steps, time_ns, {}, &Steps::value_type::first);
  return later == steps.begin() ? 0 : (later - 1)->second;
}

std::array<Usage, 3> usage_of(const storage::History& history, FunctionId function, int64_t process) {
  std::array<Usage, 3> usage;
  auto& [entries, nodes, bytes] = usage;
  const storage::FunctionHistory* owner = history.function(function);
  const Device device = owner == nullptr ? Device() : owner->device();
  for (const storage::EntryLife& entry : history.entries) {
    if (entry.process != process) continue;
    add_changes_of(entry, &storage::Build::bytes, bytes.held);
    if (entry.function != function || entry.device != device) continue;
    add_changes_of(entry, &storage::Build::nodes, nodes.held);
    entries.held.emplace_back(entry.added_ns, 1);
    if (entry.gone_ns != storage::never_ns) entries.held.emplace_back(entry.gone_ns, -1);
  }
  for (Usage& each : usage) accumulate(each.held);

  const auto add_limits = [&](int64_t time_ns) {
    const Settings settings = history.settings_at(time_ns, owner, device);
    entries.limit.emplace_back(time_ns, settings.limit_count);
    nodes.limit.emplace_back(time_ns, settings.limit_size);
    bytes.limit.emplace_back(time_ns, settings.limit_bytes);
  };
  add_limits(INT64_MIN);
  for (const auto& [time_ns, change] : history.settings) {
    const bool applies = change.assignment.function.empty() ||
                         (owner != nullptr &&
                          scope_covers(change.assignment.function, owner->stats.module, owner->stats.name));
    if (applies && change.assignment.name.starts_with("limit_")) add_limits(time_ns);
  }
  for (Usage& each : usage) std::ranges::stable_sort(each.limit, {}, &Usage::Steps::value_type::first);
  return usage;
}

}  // namespace jitscope::views
