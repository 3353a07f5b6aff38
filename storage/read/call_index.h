#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/records/call.h"

namespace jitscope::storage {

/// The times after `begin_ns`, up to and including `end_ns`. A call lies in it if it returned then.
struct Interval {
  int64_t begin_ns = INT64_MIN;
  int64_t end_ns = INT64_MAX;

  [[nodiscard]] bool holds(int64_t time_ns) const { return time_ns > begin_ns && time_ns <= end_ns; }
  [[nodiscard]] bool touches(int64_t first_ns, int64_t last_ns) const {
    return last_ns > begin_ns && first_ns <= end_ns;
  }
  bool operator==(const Interval&) const = default;
};

/// One call, or neighbours at one depth that are too short to tell apart.
struct CallSpan {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  BySide<float> run_ns;
  float overhead_ns = 0;
  uint32_t calls = 0;
  /// 0 if they are of several.
  FunctionId function = 0;
  uint16_t depth = 0;
};

/// Some calls of one entry, device and size class, added up.
struct CallTotals {
  FunctionId function = 0;
  EntryId entry = 0;
  uint8_t size_class = 0;
  Device device;
  int64_t last_end_ns = INT64_MIN;
  uint32_t hits = 0;
  uint32_t misses = 0;
  BySide<uint32_t> calls;
  /// 0 if none has a time.
  BySide<float> median_ns;
  /// Of the eager calls that show what CPython alone takes: neither cold, nor slowed by compiling, nor
  /// recursive.
  uint32_t plain_calls = 0;
  float plain_median_ns = 0;
  BySide<int64_t> run_ns;
  int64_t overhead_ns = 0;
  int64_t self_ns = 0;
  /// Without recursive calls.
  int64_t total_ns = 0;
};

/// A session's calls, still packed, with the summaries that let a view's cost follow its pixels. A copy is
/// cheap, and any thread may read it.
class CallIndex {
 public:
  /// Calls of one thread in the order in which they returned, and the values of their signatures.
  using Visit = std::function<void(int64_t thread, std::span<const Call> calls, const int64_t* values)>;

  [[nodiscard]] int64_t size() const { return size_; }
  /// When the last call returned; 0 if none has.
  [[nodiscard]] int64_t last_end_ns() const { return last_end_ns_; }
  /// How many rows of calls each thread needs.
  [[nodiscard]] const std::map<int64_t, int>& depths() const { return depths_; }

  /// Every chunk that may have a call of `function` (0 for any) in progress during `when`.
  void for_each_chunk(FunctionId function, Interval when, const Visit& visit) const;
  /// An entry and size class may be visited many times.
  void for_each_total(Interval when, const std::function<void(const CallTotals&)>& visit) const;
  /// What was in progress during `when`, on one thread or with null on all. Calls are merged only within
  /// `resolution_ns`.
  void for_each_span(const int64_t* thread, Interval when, int64_t resolution_ns,
                     const std::function<void(std::span<const CallSpan>)>& visit) const;

 private:
  friend class CallIndexBuilder;

  struct Chunk {
    int64_t thread = 0;
    std::string packed;
    int64_t first_start_ns = INT64_MAX;
    int64_t first_end_ns = INT64_MAX;
    int64_t last_end_ns = INT64_MIN;
    int64_t resolution_ns = 0;
    std::vector<CallSpan> spans;
  };

  /// Chunks that have enough calls between them for their totals to be small beside them.
  struct Block {
    std::vector<std::shared_ptr<const Chunk>> chunks;
    int64_t first_end_ns = INT64_MAX;
    int64_t last_end_ns = INT64_MIN;
    /// Sorted by function.
    std::vector<CallTotals> totals;
  };

  std::vector<std::shared_ptr<const Block>> blocks_;
  std::map<int64_t, int> depths_;
  int64_t size_ = 0;
  int64_t last_end_ns_ = 0;
};

/// Adds calls up by entry, device and size class.
class CallTotaller {
 public:
  void add(const Call& call);
  [[nodiscard]] size_t size() const { return sums_.size(); }
  /// Sorted by function.
  [[nodiscard]] std::vector<CallTotals> totals();

 private:
  struct Sum {
    CallTotals totals;
    BySide<std::vector<float>> runs_ns;
    std::vector<float> plain_ns;
  };

  std::unordered_map<uint64_t, Sum> sums_;
};

class CallIndexBuilder {
 public:
  /// Throws UserError if the bytes are no chunk of calls.
  void add(int64_t thread, std::string_view packed);
  /// Of all that was added so far.
  [[nodiscard]] CallIndex index();

 private:
  CallIndex sealed_;
  CallIndex::Block open_;
  CallTotaller open_totals_;
  size_t open_calls_ = 0;
  std::vector<Call> calls_;
  std::vector<int64_t> values_;
};

}  // namespace jitscope::storage
