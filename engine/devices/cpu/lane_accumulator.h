#pragma once

#include "engine/devices/cpu/accumulator.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// A reduction in any order, with a partial result in each lane.
///
/// Sums are at least as accurate as NumPy's pairwise ones: float32 adds up in float64, and a long float64
/// sum adds short blocks, which it then combines pairwise.
class LaneAccumulator final : public Accumulator {
 public:
  /// `steps` bounds how often `add` will run. The result is folded into `so_far`, unless that is null.
  LaneAccumulator(Lanes& lanes, Reduction reduction, DType dtype, unsigned width, int64_t steps,
                  llvm::Value* so_far);

  void add(llvm::Value* items) override;
  /// Takes in every lane of a vector of the working dtype.
  void add_all(llvm::Value* items);
  llvm::Value* finish() override;

 private:
  llvm::Value* combine(llvm::Value* left, llvm::Value* right);
  llvm::Value* partial();
  void set_partial(llvm::Value* value);
  llvm::Value* block_at(llvm::Value* level);
  void carry_full_block();

  Lanes& lanes_;
  Reduction reduction_;
  DType dtype_;
  DType working_dtype_;
  unsigned width_;
  llvm::Value* so_far_;
  llvm::Value* identity_;
  /// Complex numbers wait here as floats, because 128-bit integers would leave the vector registers.
  llvm::AllocaInst* partial_;
  /// Level `n` of `blocks_` holds the sum of 2**n blocks while bit `n` of the block count is set.
  llvm::AllocaInst* steps_taken_ = nullptr;
  llvm::AllocaInst* blocks_ = nullptr;
};

}  // namespace jitscope::cpu
