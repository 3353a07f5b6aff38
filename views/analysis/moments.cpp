#include "views/analysis/moments.h"

#include <fmt/format.h>

#include <algorithm>

namespace jitscope::views {

std::vector<Moment> moments_of(const storage::History& history) {
  std::vector<Moment> moments;
  int64_t first_entry_ns = storage::never_ns;
  for (const storage::EntryLife& entry : history.entries) {
    first_entry_ns = std::min(first_entry_ns, entry.added_ns);
    if (entry.eviction) moments.push_back({entry.gone_ns, Moment::Kind::eviction, &entry});
    if (!entry.is_inherited) moments.push_back({entry.added_ns, Moment::Kind::miss, &entry});
  }
  for (const auto& [time_ns, change] : history.settings) {
    // A function's own values are only logged at its first call.
    const bool is_configured =
        change.origin == Origin::program && change.assignment.function.empty() && time_ns > first_entry_ns;
    if (change.origin == Origin::live || is_configured) {
      moments.push_back({time_ns, Moment::Kind::setting, nullptr, &change});
    }
  }
  std::ranges::stable_sort(moments, {}, &Moment::time_ns);
  return moments;
}

const Moment* next_stop(const std::vector<Moment>& moments, int64_t time_ns, bool goes_forward) {
  const Moment* found = nullptr;
  for (const Moment& moment : moments) {
    if (moment.entry == nullptr) continue;
    if (goes_forward && moment.time_ns > time_ns) return &moment;
    if (!goes_forward && moment.time_ns < time_ns) found = &moment;
  }
  return found;
}

std::string why_missed(const storage::EntryLife& entry) {
  std::string text = entry.rebuilds == 0 ? ""
                                         : fmt::format("entry {} fitted, but had been evicted",
                                                       storage::entry_number(entry.rebuilds));
  if (!text.empty()) return text;
  for (const Missed::Difference& each : entry.miss.differences) {
    text += (text.empty() ? "" : "; ") + each.text();
  }
  return text.empty() ? "there was no entry to try" : text;
}

std::string why_evicted(const storage::EntryLife& entry) {
  if (!entry.eviction) return "";
  const Evicted& evicted = *entry.eviction;
  return evicted.cause == "command" ? "evicted by a command"
                                    : fmt::format("over {}; {}", evicted.cause, evicted.choice);
}

std::string describe(const Moment& moment, const storage::History& history) {
  if (moment.change != nullptr) return fmt::format("Set {}", moment.change->assignment.text());
  const storage::EntryLife& entry = *moment.entry;
  const std::string name = history.name_of(entry.function);
  return moment.kind == Moment::Kind::miss
             ? fmt::format("Miss in {} made entry {}: {}", name, storage::entry_number(entry.id),
                           why_missed(entry))
             : fmt::format("Entry {} of {} went after {} hits: {}", storage::entry_number(entry.id), name,
                           entry.eviction->hits, why_evicted(entry));
}

}  // namespace jitscope::views
