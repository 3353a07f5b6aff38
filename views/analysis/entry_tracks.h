#pragma once

#include <stop_token>
#include <unordered_map>
#include <vector>

#include "storage/read/history.h"

namespace jitscope::views {

/// An entry, and those that were built again in its place. They point into a History.
using EntryTrack = std::vector<const storage::EntryLife*>;

/// For the entries that were held at some time during `when`.
std::vector<EntryTrack> tracks_of(const storage::History& history, FunctionId function,
                                  storage::Interval when);

/// Which entries a function's calls matched, and which turned them away.
struct Matches {
  /// The calls that began in one slice of time.
  struct Slice {
    int64_t first_ns = 0;
    int64_t last_ns = 0;
    BySide<uint32_t> matched;
    uint32_t failed = 0;
    /// The last one that they tried.
    EntryId entry = 0;
  };

  struct Count {
    int64_t matched = 0;
    int64_t failed = 0;
  };

  std::vector<EntryTrack> tracks;
  /// One for each track, and a last for the calls that had no entry.
  std::vector<std::vector<Slice>> slices;
  std::unordered_map<EntryId, Count> counts;
};

/// A call that made its entry is a miss, and counts as no match. Throws Cancelled.
Matches find_matches(const storage::History& history, FunctionId function, storage::Interval when,
                     int64_t slice_ns, const std::stop_token& stop);

}  // namespace jitscope::views
