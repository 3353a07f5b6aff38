#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "engine/records/events.h"
#include "engine/records/samples.h"

namespace jitscope {

/// What has happened since the last drain.
struct EventBatch {
  struct ThreadCalls {
    int64_t thread = 0;
    std::vector<Call> calls;
    /// Those of the calls' signatures.
    std::vector<int64_t> values;
  };

  std::vector<ThreadCalls> threads;
  /// Includes every event that was posted before any of the calls was pushed.
  std::vector<Event> events;
  /// The log leaves these to the recorder.
  SamplesTaken sampled;
  int64_t dropped = 0;

  [[nodiscard]] bool empty() const { return threads.empty() && events.empty() && sampled.empty(); }
};

/// Carries events from the calling threads to one reader. A caller that has outrun the reader waits for it
/// a moment, and then what does not fit is dropped and counted. While it is closed, and in a forked child, it
/// keeps nothing.
class EventLog {
 public:
  static constexpr size_t ring_capacity = size_t{1} << 17;
  static constexpr size_t most_waiting_events = 100'000;

  static EventLog& shared();

  /// False if it is open already.
  bool open();
  void close() { recording_ = 0; }
  /// A number for the recording in progress, or 0.
  [[nodiscard]] uint32_t recording() const { return recording_.load(std::memory_order_relaxed); }

  /// It takes `call.value_count` values.
  void push(const Call& call, const int64_t* values = nullptr);
  void post(FunctionId function, Event::What what);
  /// Adds to `batch`.
  void drain(EventBatch& batch);

 private:
  struct Ring;
  /// These come just before their call.
  struct Values {
    std::array<int64_t, 8> items;
    size_t count;
  };
  using Frequent = std::variant<Call, Values>;

  EventLog() = default;
  Ring& own_ring();

  std::atomic<uint32_t> recording_ = 0;
  uint32_t recordings_ = 0;
  std::atomic<int64_t> dropped_ = 0;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Ring>> rings_;
  std::vector<Event> events_;
};

}  // namespace jitscope
