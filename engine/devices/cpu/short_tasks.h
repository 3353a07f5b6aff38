#pragma once

#include <set>

#include "engine/devices/cpu/control_helpers.h"

namespace jitscope::cpu {

/// Starts short kernels and products straight from control code. In a loop over rows of a few items, the
/// runtime's way, which plans for threads and memory, would take longer than the work.
class ShortTasks {
 public:
  ShortTasks(Lanes& lanes, ControlMemory& memory, ControlHelpers& helpers, const Schedule& schedule)
      : lanes_(lanes), ir_(lanes.ir), memory_(memory), helpers_(helpers), schedule_(schedule) {}

  [[nodiscard]] bool may_be_short(uint32_t task) const;

  struct Estimate {
    llvm::Value* is_short = nullptr;
    llvm::Value* ns = nullptr;
  };
  /// Both are for tasks that all `may_be_short`.
  Estimate emit_estimate(uint32_t first, uint32_t end);
  void emit(uint32_t first, uint32_t end);

 private:
  llvm::Value* size(const Size& polynomial);
  llvm::Value* emit_has_room(const task::Reserve& reserve);
  llvm::Value* emit_fits(const Kernel& kernel);
  llvm::Value* emit_is_flagged();
  void ask(size_t helper_offset, llvm::ArrayRef<llvm::Value*> arguments) {
    helpers_.end_if_failed(helpers_.ask(helper_offset, arguments));
  }
  [[nodiscard]] bool only_combines_chunks(const Kernel& kernel) const;
  void emit_sole_partials(const Kernel& kernel);
  void emit_launch(uint32_t task, size_t index, bool are_flags_clean);
  void emit_product(uint32_t task, const Statement& product);

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  ControlHelpers& helpers_;
  const Schedule& schedule_;
  /// Numbers of chunks, which are 1 where the work is short.
  std::set<BufferId> chunk_counts_;
};

}  // namespace jitscope::cpu
