#include "engine/devices/cpu/inline_math.h"

#include <cmath>
#include <numbers>

#include "engine/devices/cpu/arithmetic.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

struct Format {
  int fraction_bits;
  int exponent_bias;
  /// Of a Taylor series whose remainder at ln(2) / 2 is a fraction of an ULP.
  int degree;
  /// Beyond these, exp is 0 or infinite, and tanh is 1.
  double exp_lowest;
  double exp_highest;
  double tanh_highest;
  /// What ln(2) loses when it is rounded to this format.
  double ln2_rest;
};

constexpr Format singles{23, 127, 7, -104, 89, 10, std::numbers::ln2 - std::numbers::ln2_v<float>};
constexpr Format doubles{52, 1023, 13, -746, 710, 20, 2.3190468138462996e-17};

/// Both functions split their argument as k ln(2) + r. A NaN passes through every step quietly.
class Exponentials {
 public:
  Exponentials(Lanes& lanes, DType dtype, Value* like)
      : lanes_(lanes),
        ir_(lanes.ir),
        dtype_(dtype),
        format_(dtype == DType::float32 ? singles : doubles),
        like_(like) {}

  Value* exp(Value* x) {
    Value* lowest = number(format_.exp_lowest);
    const auto [k, r, series] =
        split(at_most(ir_.CreateSelect(ir_.CreateFCmpOLT(x, lowest), lowest, x), format_.exp_highest));
    Value* fraction = fma(fma(series, r, number(1)), r, number(1));
    // In two steps, so that the last one rounds a subnormal result once, and overflows when it should.
    Value* half = ir_.CreateAShr(k, 1);
    return ir_.CreateFMul(ir_.CreateFMul(fraction, power_of_two(half)), power_of_two(ir_.CreateSub(k, half)));
  }

  /// As expm1(2x) / (expm1(2x) + 2), which cancels nowhere.
  Value* tanh(Value* x) {
    Value* size = at_most(ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x), format_.tanh_highest);
    const auto [k, r, series] = split(ir_.CreateFAdd(size, size));
    Value* scale = power_of_two(k);
    Value* grown = fma(scale, fma(ir_.CreateFMul(series, r), r, r), ir_.CreateFSub(scale, number(1)));
    return ir_.CreateCopySign(ir_.CreateFDiv(grown, ir_.CreateFAdd(grown, number(2))), x);
  }

 private:
  struct Split {
    Value* k;
    Value* r;
    /// (exp(r) - 1 - r) / r²
    Value* series;
  };

  Value* number(double value) { return lanes_.number(dtype_, value, like_); }
  Value* at_most(Value* x, double bound) {
    return ir_.CreateSelect(ir_.CreateFCmpOGT(x, number(bound)), number(bound), x);
  }
  Value* bits_of(Value* x) {
    return ir_.CreateBitCast(x, x->getType()->getWithNewType(ir_.getIntNTy(8 * item_bytes(dtype_))));
  }

  Value* fma(Value* left, Value* right, Value* added) { return multiply_add(lanes_, left, right, added); }

  Value* power_of_two(Value* k) {
    Value* biased = ir_.CreateAdd(k, llvm::ConstantInt::get(k->getType(), format_.exponent_bias));
    return ir_.CreateBitCast(ir_.CreateShl(biased, format_.fraction_bits), like_->getType());
  }

  /// 1 / power! + r² / (power + 2)! + ...
  Value* every_other_term(int power, Value* square) {
    double factorial = 1;
    for (int factor = 2; factor <= power; ++factor) factorial *= factor;
    Value* first = number(1 / factorial);
    return power + 2 > format_.degree ? first : fma(every_other_term(power + 2, square), square, first);
  }

  Split split(Value* x) {
    // Adding it rounds to a whole number, and leaves that in the low bits.
    Value* rounder = number(std::ldexp(1.5, format_.fraction_bits));
    Value* shifted = fma(x, number(std::numbers::log2e), rounder);
    Value* whole = ir_.CreateFSub(shifted, rounder);
    Value* r = fma(whole, number(-format_.ln2_rest), fma(whole, number(-std::numbers::ln2), x));
    // The even and the odd powers apart, since two short chains end sooner than one long one.
    Value* square = ir_.CreateFMul(r, r);
    Value* odd = every_other_term(3, square);
    Value* series = fma(odd, r, every_other_term(2, square));
    return {ir_.CreateSub(bits_of(shifted), bits_of(rounder)), r, series};
  }

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  DType dtype_;
  const Format& format_;
  Value* like_;
};

}  // namespace

Value* emit_inline_math(Lanes& lanes, std::string_view name, DType dtype, Value* x) {
  if (!lanes.host.has_fma() || (name != "exp" && name != "tanh")) return nullptr;
  if (dtype == DType::float16) {
    Value* single = emit_inline_math(lanes, name, DType::float32, emit_cast(lanes, x, dtype, DType::float32));
    return emit_cast(lanes, single, DType::float32, dtype);
  }
  Exponentials functions(lanes, dtype, x);
  return name == "exp" ? functions.exp(x) : functions.tanh(x);
}

}  // namespace jitscope::cpu
