#include "views/analysis/entry_tracks.h"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/core/cancellation.h"

namespace jitscope::views {
namespace {

using storage::EntryLife;

class Matcher {
 public:
  Matcher(std::vector<EntryTrack> tracks, int64_t slice_ns) : slice_ns_(std::max<int64_t>(1, slice_ns)) {
    matches_.slices.resize(tracks.size() + 1);
    for (size_t track = 0; track < tracks.size(); ++track) {
      for (const EntryLife* entry : tracks[track]) {
        const Place place{entry->added_ns, &matches_.slices[track], &matches_.counts[entry->id], entry->id};
        by_entry_[entry->id] = place;
        by_mask_bit_[entry->process][entry->mask_bit].push_back(place);
      }
    }
    for (auto& [process, mask_bits] : by_mask_bit_) {
      for (std::vector<Place>& holders : mask_bits) std::ranges::sort(holders, {}, &Place::added_ns);
    }
    matches_.tracks = std::move(tracks);
  }

  void add(const Call& call, int64_t process) {
    const auto own = by_entry_.find(call.entry);
    if (own == by_entry_.end()) {
      ++slice_in({.slices = &matches_.slices.back()}, call).matched[call.side()];
    } else if (call.has(Call::hit)) {
      ++slice_in(own->second, call).matched[call.side()];
      ++own->second.count->matched;
    }
    // The last bit is shared, so it names no entry.
    for (uint32_t mask_bits = call.failure_mask & ~(1U << last_mask_bit); mask_bits != 0;
         mask_bits &= mask_bits - 1) {
      const std::vector<Place>& holders = by_mask_bit_[process][std::countr_zero(mask_bits)];
      const auto later = std::ranges::upper_bound(holders, call.start_ns, {}, &Place::added_ns);
      if (later == holders.begin()) continue;
      ++slice_in(*(later - 1), call).failed;
      ++(later - 1)->count->failed;
    }
  }

  Matches finish() && { return std::move(matches_); }

 private:
  struct Place {
    int64_t added_ns = 0;
    std::vector<Matches::Slice>* slices = nullptr;
    Matches::Count* count = nullptr;
    EntryId entry = 0;
  };

  Matches::Slice& slice_in(const Place& place, const Call& call) const {
    std::vector<Matches::Slice>& slices = *place.slices;
    if (slices.empty() || call.start_ns < slices.back().first_ns ||
        call.start_ns - slices.back().first_ns >= slice_ns_) {
      slices.push_back({call.start_ns});
    }
    slices.back().last_ns = std::max(slices.back().last_ns, call.start_ns);
    slices.back().entry = place.entry;
    return slices.back();
  }

  int64_t slice_ns_;
  Matches matches_;
  std::unordered_map<EntryId, Place> by_entry_;
  /// By process first.
  std::map<int64_t, std::array<std::vector<Place>, last_mask_bit + 1>> by_mask_bit_;
};

}  // namespace

std::vector<EntryTrack> tracks_of(const storage::History& history, FunctionId function,
                                  storage::Interval when) {
  std::vector<EntryTrack> tracks;
  const storage::FunctionHistory* owner = history.function(function);
  if (owner == nullptr) return tracks;
  // Numbered over the whole run, so that tracks keep their order as the interval moves.
  std::unordered_map<EntryId, size_t> track_of;
  for (const size_t position : owner->entries) {
    const EntryLife& entry = history.entries[position];
    const auto earlier = track_of.find(entry.rebuilds);
    const size_t track = earlier == track_of.end() ? tracks.size() : earlier->second;
    track_of[entry.id] = track;
    if (track == tracks.size()) tracks.emplace_back();
    if (when.touches(entry.added_ns, entry.gone_ns)) tracks[track].push_back(&entry);
  }
  std::erase_if(tracks, [](const EntryTrack& track) { return track.empty(); });
  return tracks;
}

Matches find_matches(const storage::History& history, FunctionId function, storage::Interval when,
                     int64_t slice_ns, const std::stop_token& stop) {
  Matcher matcher(tracks_of(history, function, when), slice_ns);
  if (function == 0) return std::move(matcher).finish();
  history.calls.for_each_chunk(function, when,
                               [&](int64_t thread, std::span<const Call> calls, const int64_t* /*values*/) {
                                 check_for_stop(stop);
                                 const int64_t process = history.process_of(thread);
                                 for (const Call& call : calls) {
                                   // Guards are tried when a call begins.
                                   if (call.function == function && when.holds(call.start_ns)) {
                                     matcher.add(call, process);
                                   }
                                 }
                               });
  return std::move(matcher).finish();
}

}  // namespace jitscope::views
