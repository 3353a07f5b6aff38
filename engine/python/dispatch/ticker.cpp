#include "engine/python/dispatch/ticker.h"

#include <pybind11/pybind11.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>

#include "engine/core/fork.h"
#include "engine/python/api/without_gil.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope::python::ticker {
namespace {

using namespace std::chrono_literals;

/// Waking a thread can take 50 µs, from a core that the program may need.
constexpr std::chrono::microseconds shortest_rest = 3ms;
constexpr std::chrono::microseconds longest_rest = 30ms;

/// It is never destroyed, and a forked child starts with a new one.
struct Ticker {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_stopped = false;
  bool is_taking_the_lock = false;
  /// So it is before its thread has started.
  std::atomic<bool> is_parked = true;
  bool has_thread = false;
  std::atomic<bool> has_news = false;
};

Ticker* shared_ticker = new Ticker;
bool (*look_once)() = nullptr;
/// The interpreter lock orders their writers.
std::atomic<int> wanted_by = 0;
std::atomic<bool> was_wanted = false;
std::atomic<bool> is_call_pending = false;

void look() {
  if (look_once()) shared_ticker->has_news = true;
}

int look_on_the_main_thread(void* /*unused*/) {
  is_call_pending = false;
  look();
  return 0;
}

/// Threads are listed newest first.
bool has_other_python_threads(const PyThreadState* oldest) {
  return PyInterpreterState_ThreadHead(PyInterpreterState_Main()) != oldest;
}

void tick(Ticker& ticker, std::unique_lock<std::mutex>& lock, const PyThreadState* oldest) {
  if (!is_call_pending.exchange(true)) {
    if (!call_on_the_main_thread(look_on_the_main_thread)) is_call_pending = false;
    return;
  }
  if (!has_other_python_threads(oldest)) return;
  ticker.is_taking_the_lock = true;
  lock.unlock();
  const PyGILState_STATE state = PyGILState_Ensure();
  look();
  PyGILState_Release(state);
  lock.lock();
  ticker.is_taking_the_lock = false;
  ticker.changed.notify_all();
}

void run(Ticker& ticker, const PyThreadState* oldest) {
  std::unique_lock lock(ticker.mutex);
  for (auto rest = shortest_rest; !ticker.changed.wait_for(lock, rest, [&] { return ticker.is_stopped; });) {
    rest = ticker.has_news.exchange(false) ? shortest_rest : std::min(rest + rest / 8, longest_rest);
    if (wanted_by > 0) {
      was_wanted = true;
      tick(ticker, lock, oldest);
    } else if (!was_wanted.exchange(false)) {
      ticker.is_parked = true;
      // The wait has an end, in case a call began just before the line above.
      while (ticker.is_parked && !ticker.is_stopped && wanted_by == 0) ticker.changed.wait_for(lock, 1s);
      ticker.is_parked = false;
      rest = shortest_rest;
    }
  }
}

[[gnu::noinline]] void wake(Ticker& ticker) {
  const std::scoped_lock lock(ticker.mutex);
  ticker.is_parked = false;
  ticker.changed.notify_all();
  if (ticker.is_stopped || std::exchange(ticker.has_thread, true)) return;
  PyThreadState* oldest = PyThreadState_Get();
  while (PyThreadState_Next(oldest) != nullptr) oldest = PyThreadState_Next(oldest);
  try {
    start_background_thread("jitscope-loops", [&ticker, oldest] { run(ticker, oldest); });
  } catch (const std::system_error&) {
    ticker.is_stopped = true;  // Loops then stay with CPython.
  }
}

[[maybe_unused]] const bool is_fork_safe = [] {
  on_fork(ForkStage::ticker, {.in_child = [] { shared_ticker = new Ticker; }});
  return true;
}();

}  // namespace

void begin_wanting(bool (*look)()) {
  look_once = look;
  wanted_by.store(wanted_by.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  was_wanted.store(true, std::memory_order_relaxed);
  if (shared_ticker->is_parked.load(std::memory_order_relaxed)) wake(*shared_ticker);
}

void end_wanting() {
  wanted_by.store(wanted_by.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
}

void stop() {
  Ticker& ticker = *shared_ticker;
  const WithoutGil released;
  std::unique_lock lock(ticker.mutex);
  ticker.is_stopped = true;
  ticker.changed.notify_all();
  ticker.changed.wait(lock, [&] { return !ticker.is_taking_the_lock; });
}

}  // namespace jitscope::python::ticker
