#pragma once

#include <map>

#include "engine/devices/cpu/control_memory.h"

namespace jitscope::cpu {

/// How control code calls the helpers of its ControlCall, and knows when the next poll is due.
class ControlHelpers {
 public:
  /// Call it where the function begins.
  ControlHelpers(Lanes& lanes, ControlMemory& memory);

  /// Calls the helper at that offset, and gives its answer.
  llvm::Value* ask(size_t helper_offset, llvm::ArrayRef<llvm::Value*> arguments);
  void end_if_failed(llvm::Value* answer);
  /// Goes through a function that keeps every register. The values that live across a rare call then stay in
  /// theirs; moving them aside around each one would take LLVM quadratic time.
  void call_rarely(llvm::Value* callee, llvm::ArrayRef<llvm::Value*> arguments);
  void clear_flags();
  llvm::Value* has_errors();

  /// Counts a guess at the time that some work has taken, and gives whether a poll is due.
  llvm::Value* spend(llvm::Value* nanoseconds);
  void put_off_poll();

 private:
  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  llvm::AllocaInst* until_poll_;
  std::map<llvm::FunctionType*, llvm::Function*> register_keepers_;
};

}  // namespace jitscope::cpu
