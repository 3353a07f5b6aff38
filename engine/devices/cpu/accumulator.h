#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/graph/primitive.h"

namespace jitscope::cpu {

/// A reduction in progress, with a partial result in each lane.
///
/// Sums are at least as accurate as NumPy's pairwise ones: float32 adds up in float64, and a long float64
/// sum adds short blocks, which it then combines pairwise.
class Accumulator {
 public:
  /// Emits the start. `steps` bounds how often `add` will run.
  Accumulator(Lanes& lanes, Reduction reduction, DType dtype, unsigned width, int64_t steps);

  /// Takes in the active lanes of `items`.
  void add(llvm::Value* items);
  /// The scalar result.
  llvm::Value* finish();

 private:
  llvm::Value* combine(llvm::Value* left, llvm::Value* right);
  llvm::Value* read(llvm::AllocaInst* variable);
  llvm::Value* partial();
  void set_partial(llvm::Value* value);
  llvm::Value* block_at(llvm::Value* level);
  void carry_full_block();

  Lanes& lanes_;
  Reduction reduction_;
  DType dtype_;
  DType working_dtype_;
  unsigned width_;
  llvm::Value* identity_;
  /// Complex numbers wait here as floats, because 128-bit integers would leave the vector registers.
  llvm::AllocaInst* partial_;
  /// Level `n` of `blocks_` holds the sum of 2**n blocks while bit `n` of the block count is set.
  llvm::AllocaInst* steps_taken_ = nullptr;
  llvm::AllocaInst* blocks_ = nullptr;
  unsigned levels_ = 0;
};

}  // namespace jitscope::cpu
