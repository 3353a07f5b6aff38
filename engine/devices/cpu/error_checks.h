#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/devices/cpu/lanes.h"
#include "engine/kernel/statement.h"

namespace jitscope::cpu {

/// Scalar ops that may have raised an error, and share one test for it. A branch for each would take most of
/// the time of a compile, and of a short loop.
class ErrorChecks {
 public:
  explicit ErrorChecks(Lanes& lanes) : lanes_(lanes) {}

  /// For every map of a block, in order. `is_held` says that its result stays in a register.
  void add(const Statement& map, llvm::ArrayRef<llvm::Value*> operands, llvm::Value* result, bool is_held);
  [[nodiscard]] bool empty() const { return ops_.empty(); }
  /// Whether they should be tested before another op is added.
  [[nodiscard]] bool is_due() const;

  /// Holds whenever NumPy would have reported an error for one of them.
  llvm::Value* emit_test();
  /// For when that holds: a test that takes longer, and lets more pass.
  [[nodiscard]] bool has_closer_test() const;
  llvm::Value* emit_closer_test();
  /// Does them again, from clean flags. `note` must take the flags after each.
  void emit_again(llvm::function_ref<void(SiteId)> note);
  void clear();

 private:
  struct Op {
    const Statement* map = nullptr;
    llvm::SmallVector<llvm::Value*, 3> operands;
    /// For each operand, the earlier op that gave it.
    llvm::SmallVector<std::optional<size_t>, 3> producers;
    llvm::Value* result = nullptr;
    /// If it is not finite, neither is the result of a later op.
    bool is_covered = false;
    llvm::Value* test = nullptr;
  };

  [[nodiscard]] std::optional<size_t> producer_of(const Operand& operand) const;

  Lanes& lanes_;
  std::vector<Op> ops_;
  /// By buffer, for the arithmetic on floats.
  std::map<BufferId, size_t> producers_;
};

}  // namespace jitscope::cpu
