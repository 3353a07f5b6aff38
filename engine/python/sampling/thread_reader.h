#pragma once

#include <optional>
#include <vector>

#include "engine/core/activity.h"
#include "engine/python/sampling/operands.h"
#include "engine/records/samples.h"

namespace jitscope::python {

/// What the readers of all threads share.
struct StackContext {
  explicit StackContext(std::set<std::string> standard_modules) : operands(std::move(standard_modules)) {}

  StackBuilder stacks;
  KnownCode codes{stacks};
  OperandReader operands;
};

/// Finds out what one thread is doing, while it goes on doing it.
class ThreadReader {
 public:
  struct Reading {
    StackId stack = empty_stack;
    TimeKind kind = TimeKind::jitscope;

    bool operator==(const Reading&) const = default;
  };

  /// `state` is the address of its PyThreadState.
  ThreadReader(StackContext& context, uintptr_t state, ThreadId id)
      : context_(context), state_(state), id_(id) {}

  /// Nothing if the thread has ended. Where it changed too fast to be read, it gives the last reading again.
  std::optional<Reading> read(int64_t time_ns);
  /// Whether it had run since the reading before the last.
  [[nodiscard]] bool is_active() const { return is_active_; }
  [[nodiscard]] uintptr_t state() const { return state_; }
  /// When the context's stacks have been cleared. `last` is its last reading, under the new ids.
  void forget_stacks(Reading last);

 private:
  /// A frame of the last reading, and what holds from the outermost one up to it.
  struct Level {
    RawFrame frame;
    StackId stack = empty_stack;
    /// An import is in progress, and the program's own code is not what it runs.
    bool is_importing = false;
  };

  bool read_frames(const RawThread& thread);
  std::optional<RawThread> read_whole_stack();
  bool update_levels();
  void add_level(const RawFrame& frame, KnownCode::Code& code, bool is_innermost);
  std::optional<RawFrame> callee_of(const RawFrame& caller, const KnownCode::Code& code);
  bool follow_calls();
  Reading in_a_missed_call(const Level& top);
  KnownCode::Code* code_of(const RawFrame& frame);
  Reading in_the_engine(const Level& top, ThreadActivity::State state, uint32_t step);
  Reading in_the_program(const Level& top, bool holds_the_lock, double busy_share);
  [[nodiscard]] bool is_running(bool holds_the_lock, double busy_share) const;

  StackContext& context_;
  uintptr_t state_;
  ThreadId id_;
  const ThreadActivity* activity_ = nullptr;
  MemorySnapshot memory_;
  /// Innermost first, without those that have no code.
  std::vector<RawFrame> frames_;
  /// Outermost first.
  std::vector<Level> levels_;
  Reading last_;
  /// The latest that found the program's own code running.
  Reading last_in_the_program_;
  int64_t last_time_ns_ = 0;
  int64_t processor_ns_ = 0;
  bool is_active_ = false;
};

}  // namespace jitscope::python
