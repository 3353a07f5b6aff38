#pragma once

#include <memory>

#include "engine/core/clock.h"
#include "engine/python/api/without_gil.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/execution/captured.h"
#include "engine/runtime/host/caller.h"

namespace jitscope::python {

/// Holds the interpreter lock until the work turns out to be long.
class LockHolder : public Caller {
 public:
  explicit LockHolder(bool keeps_the_lock = false) : keeps_the_lock_(keeps_the_lock) {}

  void step_aside() final {
    if (released_ || keeps_the_lock_) return;
    note_others_may_have_run();
    released_ = std::make_unique<WithoutGil>();
  }
  void step_back_in() final { released_.reset(); }
  /// Rises whenever other threads may have run.
  [[nodiscard]] uint64_t turn() const { return turn_; }
  void note_others_may_have_run() { ++turn_; }
  bool should_leave() noexcept override { return false; }

 private:
  bool keeps_the_lock_;
  uint64_t turn_ = 1;
  std::unique_ptr<WithoutGil> released_;
};

/// The caller of a graph.
class GraphCaller final : public LockHolder {
 public:
  GraphCaller(const Guards& guards, const VectorCall& call, const CapturedGraph& graph)
      : LockHolder(graph.lock_need != LockNeed::none),
        guards_(guards),
        call_(call),
        need_(graph.lock_need),
        has_calls_(graph.has_calls) {}

  bool should_leave() noexcept override {
    // Each question may have to wait some milliseconds for the interpreter.
    constexpr int64_t ns_between_questions = 25'000'000;
    // The next call would have to wait that long too, so the lock goes only to a thread that asks.
    if (has_calls_) step_back_in();
    if ((has_calls_ || need_ != LockNeed::none) && is_lock_requested()) {
      if (need_ == LockNeed::until_exit) return true;
      note_others_may_have_run();
      const WithoutGil lets_other_threads_run;
    }
    if (!has_calls_) step_aside();
    const int64_t now = now_ns();
    if (now > call_.deadline_ns) return true;
    if (next_question_ns_ == 0) next_question_ns_ = now + ns_between_questions;
    if (now < next_question_ns_) return false;
    next_question_ns_ = 0;
    step_back_in();
    // A handler must have the real frames, so it runs after the exit.
    if (is_interruption_pending() || !do_guards_hold()) return true;
    if (!has_calls_) step_aside();
    return false;
  }

 private:
  /// A loop may be waiting for a flag that another thread sets.
  [[nodiscard]] bool do_guards_hold() const noexcept {
    try {
      Slots slots(call_);
      return !first_failure(guards_.checks, slots);
    } catch (const std::exception&) {
      return false;
    }
  }

  const Guards& guards_;
  const VectorCall& call_;
  LockNeed need_;
  bool has_calls_;
  int64_t next_question_ns_ = 0;
};

}  // namespace jitscope::python
