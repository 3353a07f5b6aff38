#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/policy/contest.h"
#include "engine/reasons/reason.h"
#include "engine/records/inputs.h"

namespace jitscope {

struct CacheEntry {
  EntryId id = 0;
  PatternPtr pattern;
  /// Whatever the policy's owner keeps for it.
  std::shared_ptr<void> attachment;
  int64_t nodes = 0;
  int64_t bytes = 0;
  int64_t hits = 0;
  /// Hits, halved now and then so that an old favourite cannot stay for ever.
  int64_t uses = 0;
  Tick last_used = 0;
  /// The entry that served the call after its own last one.
  EntryId successor = 0;
  uint8_t mask_bit = 0;
  bool is_pinned = false;
  bool is_covered = false;
  /// If set, it is no entry, and its calls run eagerly for this reason.
  std::optional<Why> refusal;

  CodeState code = CodeState::absent;
  bool waits_for_children = false;
  bool waits_for_a_hit = false;
  /// What its calls have taken while it had no code.
  int64_t uncompiled_ns = 0;
  std::vector<Contest> contests;
  /// By size class: where in `contests` to look first.
  std::array<uint8_t, size_classes> contest_hints{};
};

/// The entries of one function, within their limits on each device, in the order in which to try them.
class EntryCache {
 public:
  using Entries = std::vector<std::unique_ptr<CacheEntry>>;

  /// What all the caches of a process share.
  struct Shared {
    int64_t held_bytes = 0;
    /// Attachments to let go of once the policy is at rest, because their end may run any code.
    std::vector<std::shared_ptr<void>> released;
  };

  static constexpr int64_t uses_per_halving = 128;
  static constexpr size_t most_refusals = 16;

  EntryCache(Shared& shared, std::function<const Settings&(Device)> settings_on,
             std::function<void(const Evicted&)> on_evicted)
      : shared_(shared), settings_on_(std::move(settings_on)), on_evicted_(std::move(on_evicted)) {}
  EntryCache(const EntryCache&) = delete;
  EntryCache& operator=(const EntryCache&) = delete;
  ~EntryCache();

  /// Offers entries, the likeliest first, and then refusals, until `fits(entry, is_first)` takes one.
  /// It goes by position, because `fits` may let another thread change the cache.
  template <class Fits>
  bool look_up(const Fits& fits) const {
    const size_t likeliest = likeliest_;
    if (likeliest < entries_.size() && fits(*entries_[likeliest], true)) return true;
    for (size_t position = 0; position < entries_.size(); ++position) {
      if (position != likeliest && fits(*entries_[position], false)) return true;
    }
    for (size_t position = 0; position < refusals_.size(); ++position) {
      if (fits(*refusals_[position], entries_.empty() && position == 0)) return true;
    }
    return false;
  }

  /// The most recently used comes first.
  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] const Entries& refusals() const { return refusals_; }
  [[nodiscard]] CacheEntry* find(EntryId id) const {
    return !entries_.empty() && entries_[0]->id == id ? entries_[0].get() : find_in(entries_, id);
  }
  [[nodiscard]] CacheEntry* find_refusal(EntryId id) const { return find_in(refusals_, id); }

  /// Evicts others to make room. One that could never fit becomes a refusal.
  void admit(CacheEntry entry);
  /// Adds it behind the others, as it is.
  void restore(CacheEntry entry);
  CacheEntry* use(EntryId id, bool is_hit, Tick tick);
  /// Evicts others to make room. One that no longer fits is evicted, and becomes a refusal.
  void grow(CacheEntry& entry, int64_t nodes, int64_t bytes);
  void obey(const EntryCommand& command);
  /// After a change of settings.
  void follow_limits();
  void enforce_limits(EntryId spared);

  /// Null if there is none but `spared`, or with `frees_bytes` none that holds any.
  [[nodiscard]] CacheEntry* next_victim(EntryId spared, bool frees_bytes,
                                        std::optional<Device> on = std::nullopt) const;
  /// `choice` is as in Evicted.
  void evict(CacheEntry& victim, const char* cause, Why choice);
  /// Evicts an entry that can never fit, and keeps its guards as a refusal.
  void evict_and_refuse(CacheEntry& victim, const char* cause, Why refusal);
  /// Why `next_victim` gave it, where `rule` would otherwise be the reason.
  [[nodiscard]] Why reason_to_choose(const CacheEntry& victim, EvictionRule rule) const;

 private:
  static CacheEntry* find_in(const Entries& entries, EntryId id);
  [[nodiscard]] std::optional<Why> reason_to_refuse(const CacheEntry& entry) const;
  [[nodiscard]] const char* exceeded_limit(Device device) const;
  [[nodiscard]] uint8_t free_mask_bit() const;
  void refuse(std::unique_ptr<CacheEntry> entry, Why reason);
  std::unique_ptr<CacheEntry> remove(const CacheEntry& entry);
  void forget_refusals();

  Shared& shared_;
  std::function<const Settings&(Device)> settings_on_;
  std::function<void(const Evicted&)> on_evicted_;
  Entries entries_;
  /// The newest comes first.
  Entries refusals_;
  size_t likeliest_ = 0;
  int64_t uses_until_halving_ = uses_per_halving;
};

}  // namespace jitscope
