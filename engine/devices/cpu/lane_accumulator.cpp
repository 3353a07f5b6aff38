#include "engine/devices/cpu/lane_accumulator.h"

#include <bit>

#include "engine/devices/cpu/arithmetic.h"

namespace jitscope::cpu {
namespace {

/// NumPy, too, adds 16 items in a row into each of its partial sums.
constexpr unsigned log2_block_steps = 4;
constexpr int64_t block_steps = int64_t{1} << log2_block_steps;

DType working_dtype(Reduction reduction, DType dtype) {
  if (reduction != Reduction::sum || !is_inexact(dtype)) return dtype;
  return is_complex(dtype) ? DType::complex128 : DType::float64;
}

}  // namespace

LaneAccumulator::LaneAccumulator(Lanes& lanes, Reduction reduction, DType dtype, unsigned width,
                                 int64_t steps, llvm::Value* so_far)
    : lanes_(lanes),
      reduction_(reduction),
      dtype_(dtype),
      working_dtype_(working_dtype(reduction, dtype)),
      width_(width),
      so_far_(so_far),
      identity_(lanes.spread(lanes.constant(identity_of(reduction, working_dtype_)), width)),
      partial_(
          lanes.variable(lanes.type(part_dtype(working_dtype_), is_complex(dtype) ? 2 * width : width))) {
  llvm::IRBuilder<>& ir = lanes.ir;
  set_partial(identity_);
  if (reduction != Reduction::sum || part_dtype(dtype) != DType::float64 || steps <= block_steps) return;
  const int64_t levels = std::bit_width(static_cast<uint64_t>(steps / block_steps));
  blocks_ = lanes.variable(llvm::ArrayType::get(identity_->getType(), levels));
  steps_taken_ = lanes.variable(ir.getInt64Ty());
  ir.CreateStore(ir.getInt64(0), steps_taken_);
}

llvm::Value* LaneAccumulator::combine(llvm::Value* left, llvm::Value* right) {
  return emit_primitive(lanes_, combiner_of(reduction_, working_dtype_), working_dtype_, {left, right});
}

llvm::Value* LaneAccumulator::partial() {
  return lanes_.ir.CreateBitCast(lanes_.read(partial_), identity_->getType());
}

void LaneAccumulator::set_partial(llvm::Value* value) {
  lanes_.ir.CreateStore(lanes_.ir.CreateBitCast(value, partial_->getAllocatedType()), partial_);
}

llvm::Value* LaneAccumulator::block_at(llvm::Value* level) {
  return lanes_.ir.CreateGEP(identity_->getType(), blocks_, level);
}

void LaneAccumulator::add(llvm::Value* items) {
  llvm::IRBuilder<>& ir = lanes_.ir;
  items = lanes_.take(emit_cast(lanes_, items, dtype_, working_dtype_), 0, lanes_.active, width_);
  if (lanes_.active < width_) {
    llvm::SmallVector<int, 64> picks;
    for (unsigned lane = 0; lane < width_; ++lane) {
      picks.push_back(static_cast<int>(lane < lanes_.active ? lane : width_ + lane));
    }
    items = ir.CreateShuffleVector(items, identity_, picks);
  }
  add_all(items);
}

void LaneAccumulator::add_all(llvm::Value* items) {
  llvm::IRBuilder<>& ir = lanes_.ir;
  set_partial(combine(partial(), items));
  if (blocks_ == nullptr) return;
  llvm::Value* steps = ir.CreateAdd(lanes_.read(steps_taken_), ir.getInt64(1));
  ir.CreateStore(steps, steps_taken_);
  lanes_.emit_if(ir.CreateIsNull(ir.CreateAnd(steps, block_steps - 1)), [&] { carry_full_block(); });
}

void LaneAccumulator::carry_full_block() {
  llvm::IRBuilder<>& ir = lanes_.ir;
  llvm::Value* blocks = ir.CreateLShr(lanes_.read(steps_taken_), log2_block_steps);
  llvm::Value* carries = ir.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, blocks, ir.getTrue());
  lanes_.emit_for(ir.getInt64(0), carries, 1, [&](llvm::Value* level) {
    set_partial(combine(ir.CreateLoad(identity_->getType(), block_at(level)), partial()));
  });
  ir.CreateStore(partial(), block_at(carries));
  set_partial(identity_);
}

llvm::Value* LaneAccumulator::finish() {
  llvm::IRBuilder<>& ir = lanes_.ir;
  if (blocks_ != nullptr) {
    llvm::Value* blocks = ir.CreateLShr(lanes_.read(steps_taken_), log2_block_steps);
    llvm::Value* levels =
        ir.CreateSub(ir.getInt64(64), ir.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, blocks, ir.getFalse()));
    lanes_.emit_for(ir.getInt64(0), levels, 1, [&](llvm::Value* level) {
      lanes_.emit_if(ir.CreateTrunc(ir.CreateLShr(blocks, level), ir.getInt1Ty()), [&] {
        set_partial(combine(ir.CreateLoad(identity_->getType(), block_at(level)), partial()));
      });
    });
  }
  llvm::Value* total = partial();
  for (unsigned half = width_ / 2; half > 0; half /= 2) {
    llvm::Value* low = lanes_.take(total, 0, half, half);
    total = combine(low, lanes_.take(total, half, half, half));
  }
  total = emit_cast(lanes_, total, working_dtype_, dtype_);
  return so_far_ == nullptr
             ? total
             : emit_primitive(lanes_, combiner_of(reduction_, dtype_), dtype_, {so_far_, total});
}

}  // namespace jitscope::cpu
