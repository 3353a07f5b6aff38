#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "storage/format/sample_chunk.h"
#include "storage/read/call_index.h"
#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// A thread, by its process and the number that the system gave it there.
using ThreadKey = std::pair<int64_t, ThreadId>;

/// All the samples of a session. It never changes, and shares its bulk with later readings.
struct Samples {
  struct Block {
    int64_t process = first_process;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    /// Its samples say how long, but not when.
    bool is_folded = false;
    std::vector<StackSample> samples;
    std::vector<MemorySample> memory;
  };

  std::shared_ptr<const StackTable> stacks = std::make_shared<const StackTable>();
  /// Those of one process are in order.
  std::vector<std::shared_ptr<const Block>> blocks;
  std::map<ThreadKey, std::string> thread_names;
  /// By process.
  std::map<int64_t, ThreadId> main_threads;

  [[nodiscard]] bool empty() const { return blocks.empty(); }
  [[nodiscard]] bool is_main(ThreadKey thread) const;
  /// "thread 4711" if it has none.
  [[nodiscard]] std::string name_of(ThreadKey thread) const;

  /// Calls `visit(block, sample, duration_ns)` for each sample that lies in `when`, with the part that does.
  template <class Visit>
  void for_each_in(Interval when, const Visit& visit) const {
    const auto overlap = [&](int64_t start_ns, int64_t end_ns) {
      return std::max<int64_t>(
          0, std::clamp(when.end_ns, start_ns, end_ns) - std::clamp(when.begin_ns, start_ns, end_ns));
    };
    for (const std::shared_ptr<const Block>& block : blocks) {
      const int64_t inside_ns = overlap(block->start_ns, block->end_ns);
      if (inside_ns == 0) continue;
      const double share =
          static_cast<double>(inside_ns) / static_cast<double>(block->end_ns - block->start_ns);
      for (const StackSample& sample : block->samples) {
        const int64_t duration_ns =
            block->is_folded ? static_cast<int64_t>(share * static_cast<double>(sample.duration_ns))
                             : overlap(sample.start_ns, sample.end_ns());
        if (duration_ns > 0) visit(*block, sample, duration_ns);
      }
    }
  }
};

/// Reads a session's samples again and again as it grows, and unpacks each only once.
class SampleReader {
 public:
  /// Throws UserError on a damaged session, and Cancelled.
  Samples read(SessionReader& session, const std::stop_token& stop = {});

 private:
  /// On the heap, since the decoders refer to it.
  std::unique_ptr<StackBuilder> stacks_ = std::make_unique<StackBuilder>();
  std::map<int64_t, SampleDecoder> decoders_;
  Samples samples_;
  int64_t last_chunk_ = 0;
};

}  // namespace jitscope::storage
