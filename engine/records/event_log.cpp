#include "engine/records/event_log.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include <chrono>
#include <thread>
#include "engine/core/clock.h"
#include "engine/core/fork.h"
#include "engine/core/thread_id.h"

namespace jitscope {

/// One thread writes and one reads.
struct EventLog::Ring {
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { std::allocator<Frequent>().deallocate(items, ring_capacity); }

  /// Left uninitialised, so that a quiet thread touches few of its pages.
  Frequent* items = std::allocator<Frequent>().allocate(ring_capacity);
  int64_t thread = own_thread_id();
  std::atomic<bool> thread_ended = false;
  size_t given_up_at = SIZE_MAX;
  alignas(64) std::atomic<size_t> written = 0;
  alignas(64) std::atomic<size_t> read = 0;

  [[nodiscard]] size_t room() const {
    return ring_capacity - (written.load(std::memory_order_relaxed) - read.load(std::memory_order_acquire));
  }

  /// A reader that has not come once, as when the disk does not answer, is not waited for until it does.
  [[gnu::noinline]] bool wait_for_room(size_t needed) {
    constexpr int most_naps = 400;
    for (int naps = 0; read != given_up_at && naps < most_naps; ++naps) {
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      if (room() >= needed) return true;
    }
    given_up_at = read;
    return false;
  }

  void drain(EventBatch& batch) {
    const size_t end = written.load(std::memory_order_acquire);
    if (end == read) return;
    auto own = std::ranges::find(batch.threads, thread, &EventBatch::ThreadCalls::thread);
    if (own == batch.threads.end()) own = batch.threads.insert(own, {thread, {}});
    for (size_t next = read; next != end; ++next) {
      const Frequent& item = items[next % ring_capacity];
      if (const auto* call = std::get_if<Call>(&item)) {
        own->calls.push_back(*call);
        own->calls.back().first_value = static_cast<uint32_t>(own->values.size() - call->value_count);
      } else {
        const auto& values = std::get<Values>(item);
        own->values.insert(own->values.end(), values.items.begin(),
                           values.items.begin() + static_cast<ptrdiff_t>(values.count));
      }
    }
    read.store(end, std::memory_order_release);
  }
};

EventLog& EventLog::shared() {
  static EventLog* const log = [] {
    const auto in_child = [] {
      shared().close();
      // Only the forking thread goes on, under a new number.
      for (const std::shared_ptr<Ring>& ring : shared().rings_) ring->thread = own_thread_id();
      shared().mutex_.unlock();
    };
    on_fork(ForkStage::event_log,
            {[] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); }, in_child});
    return new EventLog;
  }();
  return *log;
}

bool EventLog::open() {
  if (recording() != 0) return false;
  EventBatch left_over;
  drain(left_over);
  recording_ = ++recordings_;
  return true;
}

EventLog::Ring& EventLog::own_ring() {
  struct Owner {
    std::shared_ptr<Ring> ring = std::make_shared<Ring>();
    explicit Owner(EventLog& log) {
      const std::scoped_lock lock(log.mutex_);
      log.rings_.push_back(ring);
    }
    ~Owner() { ring->thread_ended = true; }
  };
  thread_local const Owner owner(*this);
  return *owner.ring;
}

void EventLog::push(const Call& call, const int64_t* values) {
  if (recording() == 0) return;
  Ring& ring = own_ring();
  constexpr size_t in_an_item = std::tuple_size_v<decltype(Values::items)>;
  const size_t needed = 1 + (call.value_count + in_an_item - 1) / in_an_item;
  if (ring.room() < needed && !ring.wait_for_room(needed)) {
    ++dropped_;
    return;
  }
  size_t next = ring.written.load(std::memory_order_relaxed);
  for (size_t first = 0; first < call.value_count; first += in_an_item) {
    Values some{.count = std::min(in_an_item, call.value_count - first)};
    std::copy_n(values + first, some.count, some.items.begin());
    std::construct_at(ring.items + next++ % ring_capacity, some);
  }
  std::construct_at(ring.items + next % ring_capacity, call);
  ring.written.store(next + 1, std::memory_order_release);
}

void EventLog::post(FunctionId function, Event::What what) {
  if (recording() == 0) return;
  const std::scoped_lock lock(mutex_);
  if (events_.size() == most_waiting_events) {
    ++dropped_;
    return;
  }
  events_.push_back({now_ns(), function, std::move(what)});
}

void EventLog::drain(EventBatch& batch) {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Ring>> rings = rings_;
  std::erase_if(rings_, [](const std::shared_ptr<Ring>& ring) { return ring->thread_ended.load(); });
  lock.unlock();
  for (const std::shared_ptr<Ring>& ring : rings) ring->drain(batch);
  lock.lock();
  std::ranges::move(events_, std::back_inserter(batch.events));
  events_.clear();
  batch.dropped += dropped_.exchange(0);
}

}  // namespace jitscope
