#include "storage/read/history.h"

#include <algorithm>

namespace jitscope::storage {

bool EntryLife::is_pinned_at(int64_t time_ns) const {
  bool is_pinned = false;
  for (const auto& [when_ns, pins] : pinnings) is_pinned = when_ns <= time_ns ? pins : is_pinned;
  return is_pinned;
}

int64_t EntryLife::size_at(int64_t time_ns, int64_t Build::* amount) const {
  int64_t size = 0;
  for (const Build& build : builds) size += build.time_ns <= time_ns ? build.*amount : 0;
  return size;
}

std::string FunctionHistory::full_name() const { return FunctionInfo{stats.name, stats.module}.full_name(); }

std::vector<Device> FunctionHistory::devices() const {
  std::vector<Device> all;
  for (const DeviceUse& use : uses) {
    if (all.empty() || all.back() != use.device) all.push_back(use.device);
  }
  return all;
}

bool FunctionHistory::was_timed(Device on, Side side) const {
  return std::ranges::any_of(
      uses, [&](const DeviceUse& use) { return use.device == on && use.side == side && use.median_ns; });
}

const FunctionHistory* History::function(FunctionId id) const {
  const auto found = function_positions.find(id);
  return found == function_positions.end() ? nullptr : &functions[found->second];
}

const EntryLife* History::entry(EntryId id) const {
  const auto found = std::ranges::lower_bound(entries, id, {}, &EntryLife::id);
  return found == entries.end() || found->id != id ? nullptr : &*found;
}

const CallSchema* History::schema_of(const Call& call) const {
  const auto found = schemas->find(call.schema);
  const bool fits =
      found != schemas->end() && found->second.pattern && found->second.columns.size() == call.value_count;
  return fits ? &found->second : nullptr;
}

int64_t History::process_of(int64_t thread) const {
  const auto found = threads.find(thread);
  return found == threads.end() ? first_process : found->second;
}

std::string History::name_of_process(int64_t process) const {
  const ProcessInfo* found = info.find_process(process);
  return found == nullptr ? "an unknown process" : found->label();
}

std::string History::name_of(FunctionId id) const {
  const FunctionHistory* found = function(id);
  return found == nullptr ? "unknown" : found->stats.name;
}

std::vector<SettingChange> History::changes_until(int64_t time_ns) const {
  std::vector<SettingChange> changes;
  for (const TimedSetting& setting : settings) {
    if (setting.time_ns <= time_ns) changes.push_back(setting.change);
  }
  return changes;
}

Settings History::settings_at(int64_t time_ns, const FunctionHistory* function,
                              std::optional<Device> on) const {
  return function == nullptr ? resolve_settings(changes_until(time_ns), "", "", {}, {}, on)
                             : resolve_settings(changes_until(time_ns), function->stats.module,
                                                function->stats.name, {}, {}, on);
}

std::optional<double> History::eager_ns(EntryId id, uint8_t size_class) const {
  const EntryLife* life = entry(id);
  if (life == nullptr) return std::nullopt;
  auto found = eager_medians_ns.find({life->function, life->reach, size_class});
  if (found != eager_medians_ns.end()) return found->second;
  // Calls with no entry are of an unknown kind, unless the function has only ever had one.
  const FunctionHistory* owner = function(life->function);
  found = eager_medians_ns.find({life->function, life->device.code(), size_class});
  if (owner == nullptr || found == eager_medians_ns.end()) return std::nullopt;
  const auto is_alike = [&](size_t position) {
    return entries[position].device != life->device || entries[position].reach == life->reach;
  };
  return std::ranges::all_of(owner->entries, is_alike) ? std::optional(found->second) : std::nullopt;
}

std::optional<double> WeightedMedian::take() {
  std::ranges::sort(items_);
  int64_t left = 0;
  for (const auto& [value, weight] : items_) left += weight;
  for (const auto& [value, weight] : items_) {
    left -= 2 * int64_t{weight};
    if (left <= 0) return value;
  }
  return std::nullopt;
}

}  // namespace jitscope::storage
