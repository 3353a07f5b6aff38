#include "engine/devices/cpu/arithmetic.h"

#include <limits>
#include <string>

#include "engine/core/errors.h"
#include "engine/devices/cpu/complex_arithmetic.h"
#include "engine/reasons/why.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;
using P = Primitive;

[[noreturn]] void refuse(Primitive primitive, DType dtype) {
  throw InternalError("no code for " + std::string(name_of(primitive)) + " on " +
                      std::string(name_of(dtype)));
}

Value* strict_call(Lanes& lanes, id::ID intrinsic, Value* x) {
  llvm::Module* module = lanes.ir.GetInsertBlock()->getModule();
  return lanes.ir.CreateConstrainedFPCall(id::getDeclaration(module, intrinsic, {x->getType()}), {x});
}

/// `plain`, unless the operands are zeros of either sign. No other equal floats differ in their bits.
Value* marking_tie(Lanes& lanes, Primitive primitive, DType dtype, Value* are_equal, Value* x, Value* y,
                   Value* plain) {
  llvm::IRBuilder<>& ir = lanes.ir;
  llvm::Type* bits = x->getType()->getWithNewType(ir.getIntNTy(8 * item_bytes(dtype)));
  Value* differ = ir.CreateICmpNE(ir.CreateBitCast(x, bits), ir.CreateBitCast(y, bits));
  const Reduction marked =
      primitive == P::marked_maximum ? Reduction::marked_maximum : Reduction::marked_minimum;
  Value* mark = lanes.spread(lanes.constant(zero_tie_mark(marked, dtype)), Lanes::width_of(x));
  return ir.CreateSelect(ir.CreateAnd(are_equal, differ), mark, plain);
}

Value* on_floats(Lanes& lanes, Primitive primitive, DType dtype, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = lanes.ir;
  // These comparisons are quiet; the processor's own maximum would flag every NaN as invalid.
  const auto x_if_nan_or = [&](Value* wins) {
    return ir.CreateSelect(ir.CreateOr(wins, ir.CreateFCmpUNO(x, x)), x, y);
  };
  switch (primitive) {
    case P::add: return ir.CreateFAdd(x, y);
    case P::subtract: return ir.CreateFSub(x, y);
    case P::multiply: return ir.CreateFMul(x, y);
    case P::divide: return ir.CreateFDiv(x, y);
    case P::negate: return ir.CreateFNeg(x);
    case P::absolute: return ir.CreateUnaryIntrinsic(id::fabs, x);
    case P::copysign: return ir.CreateCopySign(x, y);
    case P::sqrt: return strict_call(lanes, id::experimental_constrained_sqrt, x);
    case P::floor: return strict_call(lanes, id::experimental_constrained_floor, x);
    case P::ceil: return strict_call(lanes, id::experimental_constrained_ceil, x);
    case P::trunc: return strict_call(lanes, id::experimental_constrained_trunc, x);
    case P::rint: return strict_call(lanes, id::experimental_constrained_nearbyint, x);
    case P::maximum: return x_if_nan_or(ir.CreateFCmpOGT(x, y));
    case P::minimum: return x_if_nan_or(ir.CreateFCmpOLT(x, y));
    case P::equal: return ir.CreateFCmpOEQ(x, y);
    case P::not_equal: return ir.CreateFCmpUNE(x, y);
    case P::less: return ir.CreateFCmpOLT(x, y);
    case P::less_equal: return ir.CreateFCmpOLE(x, y);
    case P::make_complex: return join_complex(lanes, {x, y});
    default: refuse(primitive, dtype);
  }
}

llvm::Type* half_type(Lanes& lanes, const Value* like) {
  if (!lanes.host.converts_float16()) throw Unsupported(Why::no_float16_conversion);
  return like->getType()->getWithNewType(lanes.ir.getHalfTy());
}

Value* half_to_single(Lanes& lanes, Value* bits) {
  return lanes.ir.CreateFPExt(lanes.ir.CreateBitCast(bits, half_type(lanes, bits)),
                              lanes.type(DType::float32, Lanes::width_of(bits)));
}

/// The processor's cast quiets a signalling NaN. NumPy's does not, so the next op warns of it.
/// NumPy's own float16 sort makes such NaNs.
Value* still_signalling(Lanes& lanes, Value* half, Value* wide, DType dtype) {
  constexpr uint64_t exponent = 0x7c00;
  constexpr uint64_t quiet_half = 0x200;
  llvm::IRBuilder<>& ir = lanes.ir;
  const bool is_single = dtype == DType::float32;
  const uint64_t quiet = uint64_t{1} << (is_single ? 22 : 51);
  Value* signals = ir.CreateICmpEQ(ir.CreateAnd(half, exponent | quiet_half),
                                   llvm::ConstantInt::get(half->getType(), exponent));
  Value* bits =
      ir.CreateBitCast(wide, lanes.type(is_single ? DType::uint32 : DType::uint64, Lanes::width_of(wide)));
  Value* cleared = ir.CreateAnd(bits, ir.CreateNot(llvm::ConstantInt::get(bits->getType(), quiet)));
  return ir.CreateBitCast(ir.CreateSelect(signals, cleared, bits), wide->getType());
}

Value* single_to_half(Lanes& lanes, Value* single) {
  return lanes.ir.CreateBitCast(lanes.ir.CreateFPTrunc(single, half_type(lanes, single)),
                                lanes.type(DType::float16, Lanes::width_of(single)));
}

/// Cuts a float64 to float32's precision, with the last bit set if any was lost, so that two casts round
/// once.
Value* rounded_to_odd(Lanes& lanes, Value* value) {
  constexpr uint64_t lost_bits = (uint64_t{1} << 29) - 1;
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* bits = ir.CreateBitCast(value, lanes.type(DType::uint64, Lanes::width_of(value)));
  Value* carry =
      ir.CreateAdd(ir.CreateAnd(bits, lost_bits), llvm::ConstantInt::get(bits->getType(), lost_bits));
  return ir.CreateBitCast(ir.CreateAnd(ir.CreateOr(bits, carry), ~lost_bits), value->getType());
}

/// As in NumPy, each op is done in float32 and rounded.
Value* on_halves(Lanes& lanes, Primitive primitive, Value* x, Value* y) {
  constexpr uint64_t sign = 0x8000;
  llvm::IRBuilder<>& ir = lanes.ir;
  if (primitive == P::negate) return ir.CreateXor(x, sign);
  if (primitive == P::absolute) return ir.CreateAnd(x, sign - 1);
  if (primitive == P::copysign) return ir.CreateOr(ir.CreateAnd(x, sign - 1), ir.CreateAnd(y, sign));
  Value* left = half_to_single(lanes, x);
  Value* right = x == y ? left : half_to_single(lanes, y);
  if (primitive == P::maximum || primitive == P::minimum) {
    // In NumPy's float16 loops, unlike its others, the first of two zeros wins.
    Value* wins = primitive == P::maximum ? ir.CreateFCmpOGE(left, right) : ir.CreateFCmpOLE(left, right);
    return ir.CreateSelect(ir.CreateOr(wins, ir.CreateFCmpUNO(left, left)), x, y);
  }
  Value* result = on_floats(lanes, primitive, DType::float32, left, right);
  return is_comparison(primitive) ? result : single_to_half(lanes, result);
}

/// Overflows a float where the integer op did, so that one mechanism reports both.
Value* flagging_overflow(Lanes& lanes, id::ID intrinsic, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* pair = ir.CreateBinaryIntrinsic(intrinsic, x, y);
  Value* largest = lanes.number(DType::float32, std::numeric_limits<float>::max(), x);
  ir.CreateFMul(ir.CreateSelect(ir.CreateExtractValue(pair, 1), largest, lanes.number(DType::float32, 0, x)),
                largest);
  return ir.CreateExtractValue(pair, 0);
}

Value* shifted(Lanes& lanes, Primitive primitive, DType dtype, Value* x, Value* count) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* last_bit = lanes.number(dtype, static_cast<double>(8 * item_bytes(dtype) - 1), x);
  if (primitive == P::shift_right && is_signed(dtype)) {
    return ir.CreateAShr(x, ir.CreateBinaryIntrinsic(id::umin, count, last_bit));
  }
  Value* moved = primitive == P::shift_left ? ir.CreateShl(x, count) : ir.CreateLShr(x, count);
  return ir.CreateSelect(ir.CreateICmpULE(count, last_bit), moved, lanes.number(dtype, 0, x));
}

Value* on_integers(Lanes& lanes, Primitive primitive, DType dtype, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = lanes.ir;
  const bool sign = is_signed(dtype);
  switch (primitive) {
    case P::add: return ir.CreateAdd(x, y);
    case P::subtract: return ir.CreateSub(x, y);
    case P::multiply: return ir.CreateMul(x, y);
    case P::divide: return sign ? ir.CreateSDiv(x, y) : ir.CreateUDiv(x, y);
    case P::negate: return ir.CreateNeg(x);
    case P::absolute: return ir.CreateBinaryIntrinsic(id::abs, x, ir.getFalse());
    case P::maximum: return ir.CreateBinaryIntrinsic(sign ? id::smax : id::umax, x, y);
    case P::minimum: return ir.CreateBinaryIntrinsic(sign ? id::smin : id::umin, x, y);
    case P::bit_and: return ir.CreateAnd(x, y);
    case P::bit_or: return ir.CreateOr(x, y);
    case P::bit_xor: return ir.CreateXor(x, y);
    case P::bit_not: return ir.CreateNot(x);
    case P::shift_left:
    case P::shift_right: return shifted(lanes, primitive, dtype, x, y);
    case P::equal: return ir.CreateICmpEQ(x, y);
    case P::not_equal: return ir.CreateICmpNE(x, y);
    case P::less: return sign ? ir.CreateICmpSLT(x, y) : ir.CreateICmpULT(x, y);
    case P::less_equal: return sign ? ir.CreateICmpSLE(x, y) : ir.CreateICmpULE(x, y);
    case P::checked_add:
      return flagging_overflow(lanes, sign ? id::sadd_with_overflow : id::uadd_with_overflow, x, y);
    case P::checked_subtract:
      return flagging_overflow(lanes, sign ? id::ssub_with_overflow : id::usub_with_overflow, x, y);
    case P::checked_multiply:
      return flagging_overflow(lanes, sign ? id::smul_with_overflow : id::umul_with_overflow, x, y);
    default: refuse(primitive, dtype);
  }
}

/// The narrowest integer that the processor converts to and from floats, and that holds every `dtype`.
DType convertible(DType dtype) {
  if (dtype == DType::uint64) return dtype;
  return dtype == DType::int64 || dtype == DType::uint32 ? DType::int64 : DType::int32;
}

}  // namespace

Value* multiply_add(Lanes& lanes, Value* x, Value* y, Value* addend) {
  llvm::IRBuilder<>& ir = lanes.ir;
  if (!lanes.host.has_fma()) return ir.CreateFAdd(ir.CreateFMul(x, y), addend);
  llvm::Function* fma =
      id::getDeclaration(ir.GetInsertBlock()->getModule(), id::experimental_constrained_fma, {x->getType()});
  return ir.CreateConstrainedFPCall(fma, {x, y, addend});
}

Value* emit_primitive(Lanes& lanes, Primitive primitive, DType dtype, llvm::ArrayRef<Value*> operands) {
  if (is_complex(dtype)) return emit_complex_primitive(lanes, primitive, dtype, operands);
  if (primitive == P::select) return lanes.ir.CreateSelect(operands[0], operands[1], operands[2]);
  if (primitive == P::marked_maximum || primitive == P::marked_minimum) {
    Value* are_equal = emit_primitive(lanes, P::equal, dtype, operands);
    Value* plain =
        emit_primitive(lanes, primitive == P::marked_maximum ? P::maximum : P::minimum, dtype, operands);
    return marking_tie(lanes, primitive, dtype, are_equal, operands[0], operands[1], plain);
  }
  if (dtype == DType::float16) return on_halves(lanes, primitive, operands.front(), operands.back());
  return (is_float(dtype) ? on_floats : on_integers)(lanes, primitive, dtype, operands.front(),
                                                     operands.back());
}

Value* emit_cast(Lanes& lanes, Value* value, DType from, DType to) {
  llvm::IRBuilder<>& ir = lanes.ir;
  const auto type = [&](DType dtype) { return lanes.type(dtype, Lanes::width_of(value)); };
  if (from == to) return value;
  if (is_complex(to)) return emit_cast_to_complex(lanes, value, from, to);
  if (to == DType::boolean) {
    return emit_primitive(lanes, P::not_equal, from, {value, lanes.number(from, 0, value)});
  }
  if (from == DType::boolean) {
    return ir.CreateSelect(value, lanes.number(to, 1, value), lanes.number(to, 0, value));
  }
  expect(!is_complex(from), "a complex number is cast to a real one");
  if (from == DType::float16) {
    Value* wide = emit_cast(lanes, half_to_single(lanes, value), DType::float32, to);
    return is_float(to) ? still_signalling(lanes, value, wide, to) : wide;
  }
  if (to == DType::float16) {
    if (from == DType::float64) value = rounded_to_odd(lanes, value);
    return single_to_half(lanes, emit_cast(lanes, value, from, DType::float32));
  }
  if (is_float(from) && is_float(to)) {
    return to == DType::float64 ? ir.CreateFPExt(value, type(to)) : ir.CreateFPTrunc(value, type(to));
  }
  if (is_float(to)) {
    Value* wide = emit_cast(lanes, value, from, convertible(from));
    return from == DType::uint64 ? ir.CreateUIToFP(wide, type(to)) : ir.CreateSIToFP(wide, type(to));
  }
  if (is_float(from)) {
    if (to == DType::uint64) return ir.CreateFPToUI(value, type(to));
    return emit_cast(lanes, ir.CreateFPToSI(value, type(convertible(to))), convertible(to), to);
  }
  return ir.CreateIntCast(value, type(to), is_signed(from));
}

}  // namespace jitscope::cpu
