#pragma once

#include "engine/devices/cpu/vector_plan.h"

namespace jitscope::cpu {

/// The items that a vector of iterations reads and writes. A null mask has every lane.
class VectorMemory {
 public:
  VectorMemory(Lanes& lanes, const CountedLoop& loop, Stretch& stretch, const VectorPlan& plan)
      : lanes_(lanes), ir_(lanes.ir), loop_(loop), stretch_(stretch), plan_(plan) {}

  /// Whether the accesses that keep their distance stay out of each other's way, in the whole stretch.
  llvm::Value* emit_are_apart();
  /// Whether any of the others meet in the vector that starts at that iteration.
  llvm::Value* emit_meet(llvm::Value* iteration);

  /// For an access that advances by a stride.
  llvm::Value* load(const Access& access, llvm::Value* iteration, llvm::Value* mask);
  void store(const Access& access, llvm::Value* iteration, llvm::Value* items, llvm::Value* mask);
  llvm::Value* gather(llvm::Value* addresses, DType dtype, llvm::Value* mask);
  /// `step` times 0, 1, 2 and so on.
  llvm::Value* ramp(llvm::Value* step);

 private:
  Stretch::Line distance_of(const VectorPlan::Hazard& hazard);
  llvm::Value* emit_is_apart(const VectorPlan::Hazard& hazard, llvm::Value* distance);
  llvm::Value* magnitude(llvm::Value* value);

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  const CountedLoop& loop_;
  Stretch& stretch_;
  const VectorPlan& plan_;
  std::vector<VectorPlan::Hazard> drifting_;
};

}  // namespace jitscope::cpu
