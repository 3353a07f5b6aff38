#include "engine/devices/cpu/strict_ops.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <algorithm>

#include "engine/devices/cpu/lanes.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using StrictOp = llvm::ConstrainedFPIntrinsic;

Value* piece_of(llvm::IRBuilder<>& ir, const StrictOp& op, unsigned first, unsigned count) {
  llvm::SmallVector<Value*> arguments;
  for (Value* argument : op.args()) {
    const bool is_vector = argument->getType()->isVectorTy();
    arguments.push_back(
        is_vector ? ir.CreateShuffleVector(argument, llvm::createSequentialMask(first, count, 0)) : argument);
  }
  auto* type = llvm::FixedVectorType::get(op.getType()->getScalarType(), count);
  llvm::CallInst* piece = ir.CreateIntrinsic(type, op.getIntrinsicID(), arguments);
  piece->setAttributes(op.getAttributes());
  return piece;
}

void fit(StrictOp& op, unsigned register_bytes) {
  const unsigned width = Lanes::width_of(&op);
  const unsigned item_bits =
      std::max(op.getType()->getScalarSizeInBits(), op.getArgOperand(0)->getType()->getScalarSizeInBits());
  const unsigned most = 8 * register_bytes / item_bits;
  if (width <= most) return;

  llvm::IRBuilder<> ir(&op);
  const bool compares = llvm::isa<llvm::ConstrainedFPCmpIntrinsic>(op);
  llvm::SmallVector<Value*> pieces;
  for (unsigned first = 0; first < width; first += most) {
    Value* piece = piece_of(ir, op, first, std::min(most, width - first));
    // LLVM would join vectors of bits lane by lane.
    pieces.push_back(compares ? ir.CreateSExt(piece, piece->getType()->getWithNewBitWidth(item_bits))
                              : piece);
  }
  Value* whole = llvm::concatenateVectors(ir, pieces);
  op.replaceAllUsesWith(compares ? ir.CreateIsNeg(whole) : whole);
  op.eraseFromParent();
}

}  // namespace

void fit_strict_ops_to_registers(llvm::Function& function, unsigned register_bytes) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* op = llvm::dyn_cast<StrictOp>(&instruction)) fit(*op, register_bytes);
  }
}

}  // namespace jitscope::cpu
