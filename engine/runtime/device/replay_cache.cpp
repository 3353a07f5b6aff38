#include "engine/runtime/device/replay_cache.h"

#include <algorithm>

#include "engine/core/hash.h"

namespace jitscope {

uint64_t ReplayCache::Key::hash() const {
  Hash hash;
  hash.add(reinterpret_cast<uintptr_t>(program));
  for (const uint64_t word : words) hash.add(word);
  return hash.value();
}

void ReplayCache::note_launched(const Key& key) {
  const uint64_t hash = key.hash();
  seen_[hash % seen_.size()] = hash;
}

bool ReplayCache::make_room() {
  // Recording costs many launches, so a program with more sequences than fit must not evict them in turn.
  constexpr uint64_t least_idle_lookups = 64 * most_replays;
  if (entries_.size() < most_replays) return true;
  const auto oldest =
      std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.last_used; });
  if (lookups_ - oldest->second.last_used < least_idle_lookups) return false;
  driver_.wait();
  entries_.erase(oldest);
  return true;
}

void ReplayCache::forget(const DeviceProgram* program) {
  const auto goes = [&](const auto& each) {
    return program == nullptr || each.second.key.program == program;
  };
  seen_ = {};
  if (std::ranges::none_of(entries_, goes)) return;
  try {
    driver_.wait();
  } catch (const DeviceError&) {
    std::erase_if(entries_, goes);
    throw;
  }
  std::erase_if(entries_, goes);
}

}  // namespace jitscope
