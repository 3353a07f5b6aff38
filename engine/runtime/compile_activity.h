#pragma once

#include <atomic>
#include <cstdint>

namespace jitscope {

/// A look at whether the process is compiling, which would slow a call that is being timed.
class CompileActivity {
 public:
  /// Counts as a running compile while it lives.
  struct Running {
    Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { state().fetch_sub(1, std::memory_order_relaxed); }
  };

  static CompileActivity now() {
    CompileActivity look;
    look.seen_ = state().load(std::memory_order_relaxed);
    return look;
  }

  [[nodiscard]] bool is_any_running() const { return seen_ % one_start != 0; }
  [[nodiscard]] bool have_run_since() const { return is_any_running() || now().seen_ != seen_; }

 private:
  static constexpr uint64_t one_start = 1 << 16;

  /// Those that have started, above those that are running.
  static std::atomic<uint64_t>& state() {
    static constinit std::atomic<uint64_t> counts = 0;
    return counts;
  }

  uint64_t seen_ = 0;
};

}  // namespace jitscope
