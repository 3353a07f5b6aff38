#include "engine/python/sampling/array_memory.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <mutex>
#include <random>
#include <unordered_map>

#include "engine/core/activity.h"
#include "engine/core/fork.h"
#include "engine/core/memory_pool.h"
#include "engine/python/api/numpy_api.h"
#include "engine/python/sampling/frame_directory.h"
#include "engine/python/sampling/graph_map.h"
#include "engine/python/sampling/known_code.h"

namespace jitscope::python::array_memory {
namespace {

constexpr int64_t lowest_threshold = 4 << 10;
constexpr int64_t highest_threshold = 16 << 20;
/// To count a block takes about half a microsecond, so this rate costs 0.1%.
constexpr std::chrono::microseconds least_time_per_block{500};
constexpr int blocks_between_looks = 64;
/// A sample lists this many holders and as many allocators, and more at a peak that is the highest yet.
constexpr size_t most_lines = 24;
constexpr size_t most_lines_at_a_record = 100;
constexpr size_t most_known_codes = 4096;

/// What every allocation reads. Threads may race on these, which only moves a sample.
constinit std::atomic<int64_t> threshold = lowest_threshold;
constinit std::atomic<int64_t> bytes_until_sample = 0;
/// How many counted blocks have an address with each hash, so that freeing another needs no lock.
constinit std::array<std::atomic<uint16_t>, 8192> counted_addresses{};

std::atomic<uint16_t>& count_at(const void* block) {
  return counted_addresses[(std::bit_cast<uintptr_t>(block) * 0x9E3779B97F4A7C15 >> 32) %
                           counted_addresses.size()];
}

class Ledger {
 public:
  std::mutex mutex;

  void clear() {
    for (std::atomic<uint16_t>& count : counted_addresses) count = 0;
    blocks_ = {};
    young_ = {};
    accounts_ = {};
    codes_.clear();
    lines_ = {};
    held_bytes_ = peak_bytes_ = record_bytes_ = 0;
    threshold = lowest_threshold;
  }

  void add(void* block, int64_t bytes) {
    const int64_t stands_for = std::max<int64_t>(bytes, threshold);
    if (bytes < stands_for) {
      // By lot, or a loop could always be sampled at the same line.
      bytes_until_sample += std::uniform_int_distribution(stands_for / 2, stands_for + stands_for / 2)(lot_);
    }
    remove(block);
    if (bytes < stands_for) age_blocks(block);
    const FrameId line = allocating_line();
    blocks_[block] = {line, bytes, stands_for};
    ++count_at(block);
    change(line, bytes);
    accounts_[line].allocated_bytes += stands_for;
    if (++blocks_since_look_ == blocks_between_looks) adjust_threshold();
  }

  void remove(void* block) {
    const auto counted = blocks_.extract(block);
    if (!counted) return;
    --count_at(block);
    std::ranges::replace(young_, block, nullptr);
    change(counted.mapped().line, -counted.mapped().held_bytes);
  }

  MemorySample take(StackBuilder& stacks) {
    MemorySample sample{.array_bytes = peak_bytes_};
    for (FrameId line = 0; line < accounts_.size(); ++line) {
      Account& account = accounts_[line];
      const int64_t held = account.peak == peaks_ ? account.held_at_peak : account.held_bytes;
      if (held > 0 || account.allocated_bytes > 0) {
        sample.lines.push_back({line, held, std::exchange(account.allocated_bytes, 0)});
      }
    }
    keep_the_largest(sample.lines, peak_bytes_ > record_bytes_ ? most_lines_at_a_record : most_lines);
    record_bytes_ = std::max(record_bytes_, peak_bytes_);
    for (MemorySample::Line& line : sample.lines) line.frame = stacks.frame(lines_.table.frames[line.frame]);
    note_peak();
    age_blocks(nullptr);
    adjust_threshold();
    return sample;
  }

 private:
  struct Account {
    int64_t held_bytes = 0;
    int64_t allocated_bytes = 0;
    /// Noted at its first change after the peak with that number, so that a new peak costs nothing.
    int64_t held_at_peak = 0;
    uint64_t peak = 0;
  };

  struct Block {
    FrameId line = 0;
    int64_t held_bytes = 0;
    int64_t stands_for = 0;
  };

  /// A sampled block is held at its own size until it has lasted a while, for a small temporary must not make
  /// a peak of all the bytes that it stands for.
  void age_blocks(void* youngest) {
    const auto old = blocks_.find(std::exchange(young_[1], std::exchange(young_[0], youngest)));
    if (old == blocks_.end()) return;
    Block& block = old->second;
    change(block.line, block.stands_for - std::exchange(block.held_bytes, block.stands_for));
  }

  void note_peak() {
    peak_bytes_ = held_bytes_;
    ++peaks_;
  }

  void change(FrameId line, int64_t bytes) {
    accounts_.resize(lines_.table.frames.size());
    Account& account = accounts_[line];
    if (std::exchange(account.peak, peaks_) != peaks_) account.held_at_peak = account.held_bytes;
    account.held_bytes += bytes;
    held_bytes_ += bytes;
    if (held_bytes_ > peak_bytes_) note_peak();
  }

  /// What the others allocated waits for a later sample.
  void keep_the_largest(std::vector<MemorySample::Line>& lines, size_t most) {
    if (lines.size() <= 2 * most) return;
    const auto holders_end = lines.begin() + static_cast<ptrdiff_t>(most);
    std::ranges::nth_element(lines, holders_end, std::greater(), &MemorySample::Line::held_bytes);
    const auto end = holders_end + static_cast<ptrdiff_t>(most);
    std::ranges::nth_element(holders_end, end, lines.end(), std::greater(),
                             &MemorySample::Line::allocated_bytes);
    for (auto left = end; left != lines.end(); ++left) {
      accounts_[left->frame].allocated_bytes = left->allocated_bytes;
    }
    lines.erase(end, lines.end());
  }

  void adjust_threshold() {
    const auto now = std::chrono::steady_clock::now();
    const auto taken = now - std::exchange(looked_at_, now);
    const auto allowed = std::exchange(blocks_since_look_, 0) * least_time_per_block;
    if (taken < allowed) threshold = std::min(highest_threshold, 2 * threshold);
    if (taken > 8 * allowed) threshold = std::max(lowest_threshold, threshold / 2);
    bytes_until_sample = std::min<int64_t>(bytes_until_sample, 2 * threshold);
  }

  /// The program's own innermost one, or else a library's.
  FrameId allocating_line() {
    const ThreadActivity& activity = ThreadActivity::of_this_thread();
    if (activity.state().activity == Activity::graph) {
      const std::shared_ptr<GraphMap> map = FrameDirectory::shared().graph(activity.state().subject);
      if (map) return lines_.frame(map->function());
    }
    if (codes_.size() > most_known_codes) codes_.clear();
    std::optional<FrameId> innermost;
    for (uintptr_t address = own_innermost_frame(); address != 0;) {
      const RawFrame frame = own_frame_at(address);
      address = frame.previous;
      KnownCode::Code* code = frame.code == 0
                                  ? nullptr
                                  : codes_.find(frame.code, *std::bit_cast<const PyCodeObject*>(frame.code));
      if (code == nullptr) continue;
      if (code->is_users()) return codes_.frame_of(*code, frame);
      if (!innermost) innermost = codes_.frame_of(*code, frame);
    }
    return innermost ? *innermost : lines_.frame({StackFrame::Role::library, "native code"});
  }

  StackBuilder lines_;
  KnownCode codes_{lines_};
  /// By the id of their line's frame.
  std::vector<Account> accounts_;
  std::unordered_map<void*, Block> blocks_;
  std::array<void*, 2> young_{};
  int64_t held_bytes_ = 0;
  /// Since the last sample, and in all before it.
  int64_t peak_bytes_ = 0;
  int64_t record_bytes_ = 0;
  uint64_t peaks_ = 1;
  std::minstd_rand lot_{std::random_device()()};
  int blocks_since_look_ = 0;
  std::chrono::steady_clock::time_point looked_at_;
};

/// Never destroyed, because arrays are freed after the statics are.
Ledger* ledger = nullptr;

bool is_to_be_counted(size_t size) {
  const auto bytes = static_cast<int64_t>(size);
  if (bytes >= threshold.load(std::memory_order_relaxed)) return true;
  const int64_t left = bytes_until_sample.load(std::memory_order_relaxed) - bytes;
  bytes_until_sample.store(left, std::memory_order_relaxed);
  return left <= 0;
}

bool may_be_counted(const void* block) { return count_at(block).load(std::memory_order_relaxed) != 0; }

/// Gives the block, which may be null.
void* count(void* block, size_t bytes) noexcept {
  try {
    const std::scoped_lock lock(ledger->mutex);
    if (block != nullptr) ledger->add(block, static_cast<int64_t>(bytes));
    return block;
  } catch (const std::exception&) {
    return block;  // Short of memory, the program's block matters more than our note of it.
  }
}

void note_allocated(void* block, size_t bytes) {
  if (is_to_be_counted(bytes)) count(block, bytes);
}

void note_released(void* block) {
  if (!may_be_counted(block)) return;
  const std::scoped_lock lock(ledger->mutex);
  ledger->remove(block);
}

constexpr MemoryPool::Observer pool_observer{note_allocated, note_released};

/// NumPy's default allocator gets these in front of its own functions. To set another handler would not do:
/// that holds for one thread, and the program can see it.
PyDataMemAllocator* watched = nullptr;
PyDataMemAllocator plain;

// Every small array takes these two ways, which end in a jump because the rare cases are out of line.
[[gnu::noinline]] void* malloc_and_count(void* context, size_t bytes) {
  return count(plain.malloc(context, bytes), bytes);
}

void* counting_malloc(void* context, size_t bytes) {
  return is_to_be_counted(bytes) ? malloc_and_count(context, bytes) : plain.malloc(context, bytes);
}

[[gnu::noinline]] void uncount_and_free(void* context, void* block, size_t bytes) {
  note_released(block);
  plain.free(context, block, bytes);
}

void counting_free(void* context, void* block, size_t bytes) {
  return may_be_counted(block) ? uncount_and_free(context, block, bytes) : plain.free(context, block, bytes);
}

void* counting_calloc(void* context, size_t items, size_t item_bytes) {
  void* block = plain.calloc(context, items, item_bytes);
  note_allocated(block, items * item_bytes);
  return block;
}

void* counting_realloc(void* context, void* block, size_t bytes) {
  void* moved = plain.realloc(context, block, bytes);
  if (moved != nullptr) note_released(block);
  note_allocated(moved, bytes);
  return moved;
}

}  // namespace

void start() {
  if (ledger == nullptr) {
    ledger = new Ledger;
    const auto unlock = [] { ledger->mutex.unlock(); };
    on_fork(ForkStage::array_memory, {[] { ledger->mutex.lock(); }, unlock, unlock});
  }
  const std::scoped_lock lock(ledger->mutex);
  ledger->clear();
  MemoryPool::observer = &pool_observer;
}

void watch_numpy() {
  if (watched != nullptr || MemoryPool::observer == nullptr) return;
  watched = default_allocator();
  if (watched == nullptr) return;
  plain = *watched;
  *watched = {plain.ctx, counting_malloc, counting_calloc, counting_realloc, counting_free};
}

void stop() {
  MemoryPool::observer = nullptr;
  if (watched != nullptr) *std::exchange(watched, nullptr) = plain;
}

MemorySample take(StackBuilder& stacks) {
  const std::scoped_lock lock(ledger->mutex);
  return ledger->take(stacks);
}

}  // namespace jitscope::python::array_memory
