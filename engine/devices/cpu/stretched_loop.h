#pragma once

#include "engine/devices/cpu/recurrences.h"

namespace jitscope::cpu {

/// The ways between a CountedLoop's general code, which serves any iteration, and the code for its stretches.
/// Where stretches turn out short, the general code runs, and they are looked for less and less often.
class StretchedLoop {
 public:
  /// What the code of one iteration in a stretch needs.
  struct Iteration {
    const CountedLoop& loop;
    Stretch& stretch;
    Recurrences& recurrences;
    /// Counted from the start of the stretch.
    llvm::Value* number;
    /// Where to go in place of the head.
    llvm::BasicBlock* next;
  };

  struct Hooks {
    std::function<void(const Iteration&)> emit_iteration;
    /// Told how many iterations a stretch has done.
    std::function<void(llvm::Value*)> emit_count;
    /// Called where stores go past LastStores.
    std::function<void()> forget_stores;
  };

  StretchedLoop(Lanes& lanes, ControlMemory& memory, const Schedule& schedule, CountedLoop its_loop);

  const CountedLoop loop;

  /// Where the general code goes in place of the head.
  [[nodiscard]] llvm::BasicBlock* head_from(BlockId block) const {
    return loop.has_block(block) ? back_ : entry_;
  }
  /// Gives the most iterations that run at a time.
  unsigned emit(llvm::BasicBlock* general_head, const Hooks& hooks);
  /// For every way out of a stretch.
  void emit_note_of_length(llvm::Value* iterations);

 private:
  void emit_ways_in(llvm::BasicBlock* attempt, llvm::BasicBlock* general_head);

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  const Schedule& schedule_;
  llvm::BasicBlock* entry_;
  llvm::BasicBlock* back_;
  /// Iterations of the general code until the next attempt.
  llvm::AllocaInst* until_attempt_;
  /// Short stretches in a row.
  llvm::AllocaInst* misses_;
  /// Entries to the loop that make no attempt.
  llvm::AllocaInst* entries_skipped_;
};

}  // namespace jitscope::cpu
