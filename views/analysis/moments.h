#pragma once

#include <string>
#include <vector>

#include "storage/read/history.h"

namespace jitscope::views {

/// Something that happened to the cache or the settings. It points into a History.
struct Moment {
  enum class Kind : uint8_t { miss, eviction, setting };

  int64_t time_ns = 0;
  Kind kind = Kind::miss;
  /// One of these is set.
  const storage::EntryLife* entry = nullptr;
  const SettingChange* change = nullptr;
};

/// By time. Of the settings, only those that changed while the program ran.
std::vector<Moment> moments_of(const storage::History& history);
/// The nearest miss or eviction after that time, or else before it. Null if there is none.
const Moment* next_stop(const std::vector<Moment>& moments, int64_t time_ns, bool goes_forward);

std::string describe(const Moment& moment, const storage::History& history);
std::string why_missed(const storage::EntryLife& entry);
/// Empty unless it was evicted.
std::string why_evicted(const storage::EntryLife& entry);

}  // namespace jitscope::views
