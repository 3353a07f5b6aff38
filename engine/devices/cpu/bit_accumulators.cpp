#include "engine/devices/cpu/bit_accumulators.h"

#include <array>

#include "engine/devices/cpu/arithmetic.h"
#include "engine/devices/cpu/lane_accumulator.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;

class Count final : public Accumulator {
 public:
  Count(Lanes& lanes, DType dtype, Value* so_far)
      : lanes_(lanes), dtype_(dtype), so_far_(so_far), count_(lanes.variable(lanes.ir.getInt64Ty())) {
    lanes.ir.CreateStore(lanes.ir.getInt64(0), count_);
  }

  void add(Value* items) override {
    llvm::IRBuilder<>& ir = lanes_.ir;
    Value* bits = ir.CreateZExt(lanes_.bits_of(items), ir.getInt64Ty());
    ir.CreateStore(ir.CreateAdd(lanes_.read(count_), ir.CreateUnaryIntrinsic(id::ctpop, bits)), count_);
  }

  Value* finish() override {
    Value* total = emit_cast(lanes_, lanes_.read(count_), DType::int64, dtype_);
    return so_far_ == nullptr ? total : emit_primitive(lanes_, Primitive::add, dtype_, {so_far_, total});
  }

 private:
  Lanes& lanes_;
  DType dtype_;
  Value* so_far_;
  llvm::AllocaInst* count_;
};

/// Three integer extremes of the floats' bits tell their maximum, with no test for NaN or for tied zeros on
/// the way. A minimum is the maximum with the signs flipped.
class FloatExtreme final : public Accumulator {
 public:
  FloatExtreme(Lanes& lanes, Reduction reduction, DType dtype, unsigned width, Value* so_far)
      : lanes_(lanes),
        reduction_(reduction),
        dtype_(dtype),
        width_(width),
        so_far_(so_far),
        bits_(lanes.type(dtype == DType::float32 ? DType::int32 : DType::int64, width)) {
    for (llvm::AllocaInst*& partial : partials_) {
      partial = lanes.variable(bits_);
      lanes.ir.CreateStore(bits_of(identity_of(reduction, dtype)), partial);
    }
  }

  void add(Value* items) override {
    constexpr std::array combiners{id::smax, id::smin, id::umax};
    llvm::IRBuilder<>& ir = lanes_.ir;
    Value* bits = flipped(ir.CreateBitCast(lanes_.take(items, 0, lanes_.active, width_), bits_));
    for (size_t each = 0; each < partials_.size(); ++each) {
      ir.CreateStore(ir.CreateBinaryIntrinsic(combiners.at(each), lanes_.read(partials_.at(each)), bits),
                     partials_.at(each));
    }
  }

  Value* finish() override {
    llvm::IRBuilder<>& ir = lanes_.ir;
    Value* largest_positive = lanes_.read(partials_[0]);
    Value* largest_negative = lanes_.read(partials_[1]);
    Value* least_negative = lanes_.read(partials_[2]);
    Value* best = ir.CreateSelect(ir.CreateIsNeg(largest_positive), largest_negative, largest_positive);
    if (reduction_ == Reduction::marked_maximum || reduction_ == Reduction::marked_minimum) {
      Value* zeros_tie =
          ir.CreateAnd(ir.CreateIsNull(largest_positive), ir.CreateICmpEQ(largest_negative, sign()));
      best = ir.CreateSelect(zeros_tie, bits_of(zero_tie_mark(reduction_, dtype_)), best);
    }
    Value* has_negative_nan = ir.CreateICmpUGT(least_negative, bits_of(identity_of(reduction_, dtype_)));
    best = ir.CreateSelect(has_negative_nan, least_negative, best);

    LaneAccumulator across(lanes_, reduction_, dtype_, width_, 1, so_far_);
    across.add_all(ir.CreateBitCast(flipped(best), lanes_.type(dtype_, width_)));
    return across.finish();
  }

 private:
  [[nodiscard]] Value* sign() const {
    return llvm::ConstantInt::get(bits_, uint64_t{1} << (8 * item_bytes(dtype_) - 1));
  }
  Value* flipped(Value* bits) {
    const bool is_minimum = reduction_ == Reduction::minimum || reduction_ == Reduction::marked_minimum;
    return is_minimum ? lanes_.ir.CreateXor(bits, sign()) : bits;
  }
  Value* bits_of(Scalar value) { return flipped(llvm::ConstantInt::get(bits_, value.bits)); }

  Lanes& lanes_;
  Reduction reduction_;
  DType dtype_;
  unsigned width_;
  Value* so_far_;
  llvm::Type* bits_;
  std::array<llvm::AllocaInst*, 3> partials_{};
};

}  // namespace

std::unique_ptr<Accumulator> start_count(Lanes& lanes, DType dtype, Value* so_far) {
  return std::make_unique<Count>(lanes, dtype, so_far);
}

std::unique_ptr<Accumulator> start_float_extreme(Lanes& lanes, Reduction reduction, DType dtype,
                                                 unsigned width, Value* so_far) {
  return std::make_unique<FloatExtreme>(lanes, reduction, dtype, width, so_far);
}

}  // namespace jitscope::cpu
