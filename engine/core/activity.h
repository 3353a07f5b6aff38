#pragma once

#include <atomic>
#include <cstdint>

namespace jitscope {

enum class Activity : uint8_t {
  none,  ///< The program's own code runs.
  guards,
  capture,
  compile_wait,
  graph,
  side_exit,  ///< The way from a graph to Python and back, without Python's part.
  recording,
};

/// As samples name the engine's own work.
constexpr const char* job_name(Activity activity) {
  switch (activity) {
    case Activity::guards: return "guards";
    case Activity::capture: return "capturing";
    case Activity::compile_wait: return "waiting for a compile";
    case Activity::side_exit: return "side exits";
    default: return "recording";
  }
}

/// What the engine is doing on one thread. Only that thread writes it, and the sampler reads it.
class ThreadActivity {
 public:
  struct State {
    Activity activity = Activity::none;
    /// The id of a graph's map while a graph runs, and otherwise of the function that is served, or 0.
    uint32_t subject = 0;
  };

  /// A step is a place in the running graph. At 0, that is unknown.
  static constexpr uint32_t step_of_task(uint32_t task) { return 2 * task + 1; }
  static constexpr uint32_t step_of_loop(uint32_t head) { return 2 * head + 2; }

  static ThreadActivity& of_this_thread() {
    thread_local constinit ThreadActivity* known = nullptr;
    if (known == nullptr) [[unlikely]] {
      known = &claim();
    }
    return *known;
  }
  /// By `pthread_self`. Null if that thread has never entered the engine.
  static const ThreadActivity* of_thread(uint64_t thread);

  [[nodiscard]] State state() const {
    const uint64_t packed = state_.load(std::memory_order_relaxed);
    return {static_cast<Activity>(packed), static_cast<uint32_t>(packed >> 32)};
  }
  void set(State state) {
    state_.store(uint64_t{state.subject} << 32 | static_cast<uint8_t>(state.activity),
                 std::memory_order_relaxed);
  }
  [[nodiscard]] uint32_t step() const { return step_.load(std::memory_order_relaxed); }
  /// For generated code.
  std::atomic<uint32_t>* place_of_step() { return &step_; }
  void set_step(uint32_t step) { step_.store(step, std::memory_order_relaxed); }

 private:
  friend class ActivityScope;

  static ThreadActivity& claim();
  void release();

  /// These are never freed, so the sampler needs no lock. One whose thread has ended is used again.
  static std::atomic<ThreadActivity*> first;
  static const bool is_fork_safe;

  std::atomic<uint64_t> state_ = 0;
  std::atomic<uint32_t> step_ = 0;
  std::atomic<uint64_t> thread_ = 0;
  ThreadActivity* next_ = nullptr;
};

/// Sets a thread's activity while it lives.
class ActivityScope {
 public:
  ActivityScope(ThreadActivity& thread, ThreadActivity::State state)
      : thread_(thread), before_(thread.state_.load(std::memory_order_relaxed)) {
    thread.set(state);
  }
  /// For the function that is being served, if any.
  explicit ActivityScope(Activity activity, ThreadActivity& thread = ThreadActivity::of_this_thread())
      : ActivityScope(thread,
                      {activity, thread.state().activity == Activity::graph ? 0 : thread.state().subject}) {}
  ActivityScope(const ActivityScope&) = delete;
  ActivityScope& operator=(const ActivityScope&) = delete;
  ~ActivityScope() { thread_.state_.store(before_, std::memory_order_relaxed); }

 private:
  ThreadActivity& thread_;
  uint64_t before_;
};

}  // namespace jitscope
