#include "engine/policy/entry_cache.h"

#include <algorithm>
#include <bit>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "engine/reasons/why.h"

namespace jitscope {
namespace {

bool exceeds(int64_t amount, int64_t limit) { return limit != 0 && amount > limit; }

Evicted eviction_of(const CacheEntry& victim, const char* cause, Why choice) {
  return {
      victim.id, cause, victim.hits, victim.nodes, victim.bytes, victim.is_covered, Reason(choice).text()};
}

template <class Entries>
auto position_of(Entries& entries, EntryId id) {
  return std::ranges::find(entries, id, [](const auto& entry) { return entry->id; });
}

}  // namespace

EntryCache::~EntryCache() {
  for (const auto& entry : entries_) {
    shared_.held_bytes -= entry->bytes;
    shared_.released.push_back(std::move(entry->attachment));
  }
  forget_refusals();
}

CacheEntry* EntryCache::find_in(const Entries& entries, EntryId id) {
  const auto found = id == 0 ? entries.end() : position_of(entries, id);
  return found == entries.end() ? nullptr : found->get();
}

std::optional<Why> EntryCache::reason_to_refuse(const CacheEntry& entry) const {
  const Settings& settings = settings_on_(entry.pattern->device);
  if (exceeds(entry.nodes, settings.limit_size)) return Why::over_limit_size;
  if (exceeds(entry.bytes, settings.limit_bytes)) return Why::over_limit_bytes;
  if (entry.is_pinned) return std::nullopt;
  int64_t count = 1;
  int64_t nodes = entry.nodes;
  for (const auto& other : entries_) {
    if (!other->is_pinned || other->pattern->device != entry.pattern->device) continue;
    ++count;
    nodes += other->nodes;
  }
  if (exceeds(count, settings.limit_count) || exceeds(nodes, settings.limit_size)) {
    return Why::no_room_beside_pins;
  }
  return std::nullopt;
}

void EntryCache::refuse(std::unique_ptr<CacheEntry> entry, Why reason) {
  entry->refusal = reason;
  if (refusals_.size() >= most_refusals) {
    shared_.released.push_back(std::move(refusals_.back()->attachment));
    refusals_.pop_back();
  }
  refusals_.insert(refusals_.begin(), std::move(entry));
}

void EntryCache::forget_refusals() {
  for (const auto& refusal : refusals_) shared_.released.push_back(std::move(refusal->attachment));
  refusals_.clear();
}

uint8_t EntryCache::free_mask_bit() const {
  uint32_t taken = 0;
  for (const auto& entry : entries_) taken |= 1U << entry->mask_bit;
  return std::min<uint8_t>(last_mask_bit, std::countr_one(taken));
}

void EntryCache::admit(CacheEntry entry) {
  auto added = std::make_unique<CacheEntry>(std::move(entry));
  if (const std::optional<Why> reason =
          added->pattern->is_refusal ? Why::not_captured : reason_to_refuse(*added)) {
    return refuse(std::move(added), *reason);
  }
  for (const auto& older : entries_) {
    older->is_covered = older->is_covered || covers(*added->pattern, *older->pattern);
  }
  const EntryId id = added->id;
  added->mask_bit = free_mask_bit();
  if (!entries_.empty()) entries_[0]->successor = id;
  shared_.held_bytes += added->bytes;
  entries_.insert(entries_.begin(), std::move(added));
  likeliest_ = 0;
  enforce_limits(id);
}

void EntryCache::restore(CacheEntry entry) {
  if (!entry.refusal) shared_.held_bytes += entry.bytes;
  entry.mask_bit = free_mask_bit();
  Entries& list = !entry.refusal ? entries_ : refusals_;
  list.push_back(std::make_unique<CacheEntry>(std::move(entry)));
}

CacheEntry* EntryCache::use(EntryId id, bool is_hit, Tick tick) {
  const auto found = position_of(entries_, id);
  if (found == entries_.end()) return nullptr;
  CacheEntry& entry = **found;
  if (is_hit) {
    entries_[0]->successor = id;
    ++entry.hits;
    ++entry.uses;
  }
  entry.last_used = tick;
  if (found != entries_.begin()) std::rotate(entries_.begin(), found, found + 1);
  likeliest_ = entry.successor == id ? 0 : position_of(entries_, entry.successor) - entries_.begin();
  if (likeliest_ == entries_.size() || entries_[likeliest_]->is_covered) likeliest_ = 0;
  if (--uses_until_halving_ == 0) {
    uses_until_halving_ = uses_per_halving;
    for (const auto& each : entries_) each->uses /= 2;
  }
  return &entry;
}

void EntryCache::grow(CacheEntry& entry, int64_t nodes, int64_t bytes) {
  entry.nodes += nodes;
  entry.bytes += bytes;
  shared_.held_bytes += bytes;
  if (const std::optional<Why> reason = reason_to_refuse(entry)) {
    return evict_and_refuse(entry, reason == Why::over_limit_bytes ? "limit_bytes" : "limit_size", *reason);
  }
  enforce_limits(entry.id);
}

void EntryCache::obey(const EntryCommand& command) {
  CacheEntry* entry = find(command.entry);
  if (entry == nullptr) return;
  // Some of them may have been for want of room.
  forget_refusals();
  if (command.action == EntryCommand::Action::evict) return evict(*entry, "command", Why::evicted_on_request);
  entry->is_pinned = command.action == EntryCommand::Action::pin;
}

void EntryCache::follow_limits() {
  forget_refusals();
  enforce_limits(0);
}

const char* EntryCache::exceeded_limit(Device device) const {
  const Settings& settings = settings_on_(device);
  int64_t count = 0;
  int64_t nodes = 0;
  for (const auto& entry : entries_) {
    if (entry->pattern->device != device) continue;
    ++count;
    nodes += entry->nodes;
  }
  if (exceeds(count, settings.limit_count)) return "limit_count";
  return exceeds(nodes, settings.limit_size) ? "limit_size" : nullptr;
}

CacheEntry* EntryCache::next_victim(EntryId spared, bool frees_bytes, std::optional<Device> on) const {
  const auto is_exempt = [&](const CacheEntry& entry) {
    return entry.id == spared || (frees_bytes && entry.bytes == 0) || (on && entry.pattern->device != *on);
  };
  const auto worth = [&](const std::unique_ptr<CacheEntry>& entry) {
    const Settings& settings = settings_on_(entry->pattern->device);
    const bool fits_alone =
        !exceeds(entry->nodes, settings.limit_size) && !exceeds(entry->bytes, settings.limit_bytes);
    double score = settings.eviction == EvictionRule::least_recent ? 0 : static_cast<double>(entry->uses + 1);
    if (settings.eviction == EvictionRule::cheapest) score *= static_cast<double>(entry->nodes);
    return std::tuple(is_exempt(*entry), fits_alone, entry->is_pinned, !entry->is_covered, score,
                      entry->last_used);
  };
  const auto victim = std::ranges::min_element(entries_, {}, worth);
  return victim == entries_.end() || is_exempt(**victim) ? nullptr : victim->get();
}

Why EntryCache::reason_to_choose(const CacheEntry& victim, EvictionRule rule) const {
  const Settings& settings = settings_on_(victim.pattern->device);
  if (exceeds(victim.nodes, settings.limit_size)) return Why::over_limit_size;
  if (exceeds(victim.bytes, settings.limit_bytes)) return Why::over_limit_bytes;
  if (victim.is_pinned) return Why::only_pinned_left;
  if (victim.is_covered) return Why::covered_by_wider;
  if (rule == EvictionRule::least_recent) return Why::least_recent;
  return rule == EvictionRule::cheapest ? Why::cheapest_to_rebuild : Why::least_used;
}

void EntryCache::enforce_limits(EntryId spared) {
  std::set<Device> devices;
  for (const auto& entry : entries_) devices.insert(entry->pattern->device);
  for (const Device device : devices) {
    while (const char* limit = exceeded_limit(device)) {
      CacheEntry* victim = next_victim(spared, false, device);
      if (victim == nullptr) break;
      evict(*victim, limit, reason_to_choose(*victim, settings_on_(device).eviction));
    }
  }
}

std::unique_ptr<CacheEntry> EntryCache::remove(const CacheEntry& entry) {
  const auto place = position_of(entries_, entry.id);
  std::unique_ptr<CacheEntry> gone = std::move(*place);
  entries_.erase(place);
  likeliest_ = 0;
  shared_.held_bytes -= gone->bytes;
  return gone;
}

void EntryCache::evict(CacheEntry& victim, const char* cause, Why choice) {
  const Evicted event = eviction_of(victim, cause, choice);
  shared_.released.push_back(std::move(remove(victim)->attachment));
  on_evicted_(event);
}

void EntryCache::evict_and_refuse(CacheEntry& victim, const char* cause, Why refusal) {
  const Evicted event = eviction_of(victim, cause, refusal);
  refuse(remove(victim), refusal);
  on_evicted_(event);
}

}  // namespace jitscope
