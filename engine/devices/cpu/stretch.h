#pragma once

#include <map>

#include "engine/devices/cpu/control_memory.h"
#include "engine/kernel/counted_loops.h"

namespace jitscope::cpu {

/// The stretch of a CountedLoop that begins with the next iteration. Making one emits the code that finds its
/// length, and the course of every fixed and linear value. That code changes nothing.
class Stretch {
 public:
  /// A loop is polled between two stretches.
  static constexpr int64_t most_iterations = 8192;

  struct Line {
    llvm::Value* first = nullptr;
    /// An int64 for each iteration.
    llvm::Value* step = nullptr;

    auto operator<=>(const Line&) const = default;
  };

  Stretch(Lanes& lanes, ControlMemory& memory, const Schedule& schedule, const CountedLoop& loop);

  /// In these, every test of a fixed value passes, and no branch on one leaves the loop. It may be 0.
  [[nodiscard]] llvm::Value* iterations() const { return iterations_; }
  /// Of a value that is foreseen.
  Line line_of(BufferId scalar);
  Line line_of(const Size& size);
  /// Nothing unless the access advances by a stride.
  std::optional<Line> addresses_of(const Access& access);
  llvm::Value* at(const Line& line, llvm::Value* iteration);

 private:
  void enter(BlockId id);
  void follow(const Statement& map);
  void follow(const Test& test);
  void follow(const Terminator& terminator);
  Line line_of(const Operand& operand);
  llvm::Value* step_of(const Statement& map, llvm::ArrayRef<Line> operands, llvm::Value* first);
  void require(llvm::Value* condition);
  void end_unless(llvm::Value* condition);
  llvm::Value* at_latest(const Line& line);
  void keep_order(const Line& low, const Line& high);
  llvm::Value* choose(llvm::Value* condition, llvm::Value* if_true, llvm::Value* if_false);
  Line fixed(llvm::Value* value) { return {value, ir_.getInt64(0)}; }

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  const Schedule& schedule_;
  const CountedLoop& loop_;
  std::map<BufferId, Line> lines_;
  /// Without the constant term of the offset, so that neighbours share a register.
  std::map<std::pair<BufferId, Size>, Line> addresses_;
  /// False only where that block runs in no iteration.
  std::map<BlockId, llvm::Value*> may_run_;
  /// The same for the block that is being followed.
  llvm::Value* is_reached_ = nullptr;
  llvm::Value* is_possible_;
  llvm::Value* last_;
  /// False if a value might wrap round, and so leave its trend.
  llvm::Value* may_go_on_;
  /// What has been emitted, so that a repeated check adds nothing.
  std::map<Size, Line> lines_by_form_;
  std::map<Line, llvm::Value*> latest_;
  std::set<std::pair<Line, Line>> orders_;
  llvm::Value* iterations_ = nullptr;
};

}  // namespace jitscope::cpu
