#pragma once

#include <map>

#include "engine/devices/cpu/lanes.h"
#include "engine/kernel/schedule.h"

namespace jitscope::cpu {

/// Where control code finds things: scalars in registers, arrays in memory, and the fields of its
/// ControlCall.
class ControlMemory {
 public:
  /// Call it where the function begins.
  ControlMemory(Lanes& lanes, const Schedule& schedule, llvm::Value* call);

  /// What is read only once goes before that instruction.
  void start_at(llvm::Instruction* start) { start_ = start; }
  /// It has the given value when the function begins, and stays out of the registers.
  llvm::AllocaInst* new_cell(llvm::Value* first);

  [[nodiscard]] llvm::Value* call() const { return call_; }
  llvm::Value* field(size_t offset);
  llvm::Value* pointer_field(size_t offset);
  llvm::Value* table_entry(BufferId buffer);
  llvm::Value* base(BufferId buffer);
  /// Null if it lives in memory.
  llvm::AllocaInst* variable(BufferId buffer);

  llvm::Value* read(BufferId scalar);
  void write(BufferId scalar, llvm::Value* value);
  llvm::Value* size(const Size& polynomial);
  void copy_to_memory(const std::vector<BufferId>& buffers);
  /// See Block::counter.
  void count(uint32_t counter, llvm::Value* runs);

 private:
  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  const Schedule& schedule_;
  llvm::Value* call_;
  llvm::Value* table_;
  llvm::Value* arena_;
  llvm::Instruction* start_ = nullptr;
  std::map<BufferId, llvm::Value*> fixed_bases_;
  std::map<BufferId, llvm::AllocaInst*> variables_;
};

}  // namespace jitscope::cpu
