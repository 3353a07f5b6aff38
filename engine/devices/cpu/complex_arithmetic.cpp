#include "engine/devices/cpu/complex_arithmetic.h"

#include <llvm/Analysis/VectorUtils.h>

#include <limits>
#include <string>

#include "engine/core/errors.h"
#include "engine/devices/cpu/arithmetic.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;
using P = Primitive;

/// The parts as they lie in memory: real and imaginary by turns.
Value* interleaved(Lanes& lanes, Value* value, DType dtype) {
  return lanes.ir.CreateBitCast(value, lanes.type(part_dtype(dtype), 2 * Lanes::width_of(value)));
}

ComplexParts split(Lanes& lanes, Value* value, DType dtype) {
  const unsigned width = Lanes::width_of(value);
  Value* both = interleaved(lanes, value, dtype);
  const auto part = [&](unsigned first) {
    return width == 1 ? lanes.ir.CreateExtractElement(both, first)
                      : lanes.ir.CreateShuffleVector(both, llvm::createStrideMask(first, 2, width));
  };
  return {part(0), part(1)};
}

/// NumPy's vector loops fuse these wherever the processor can.
ComplexParts multiply(Lanes& lanes, ComplexParts x, ComplexParts y) {
  llvm::IRBuilder<>& ir = lanes.ir;
  return {multiply_add(lanes, x.real, y.real, ir.CreateFNeg(ir.CreateFMul(x.imaginary, y.imaginary))),
          multiply_add(lanes, x.real, y.imaginary, ir.CreateFMul(x.imaginary, y.real))};
}

/// Smith's method. A lane gets harmless operands in the case that it does not take, so it raises no flag
/// there.
ComplexParts divide(Lanes& lanes, DType part, ComplexParts x, ComplexParts y) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* zero = lanes.number(part, 0, x.real);
  Value* one = lanes.number(part, 1, x.real);
  Value* by_zero = ir.CreateAnd(ir.CreateFCmpOEQ(y.real, zero), ir.CreateFCmpOEQ(y.imaginary, zero));
  // This comparison signals, because NumPy's does: a NaN divisor warns.
  Value* real_leads = ir.CreateFCmpS(llvm::CmpInst::FCMP_OGE, ir.CreateUnaryIntrinsic(id::fabs, y.real),
                                     ir.CreateUnaryIntrinsic(id::fabs, y.imaginary));
  const auto by_case = [&](Value* if_real, Value* if_imaginary) {
    return ir.CreateSelect(real_leads, if_real, if_imaginary);
  };
  Value* larger = ir.CreateSelect(by_zero, one, by_case(y.real, y.imaginary));
  Value* smaller = by_case(y.imaginary, y.real);
  Value* ratio = ir.CreateFDiv(smaller, larger);
  Value* scale = ir.CreateFDiv(one, ir.CreateFAdd(larger, ir.CreateFMul(smaller, ratio)));

  Value* first = ir.CreateSelect(by_zero, zero, by_case(x.real, x.imaginary));
  Value* second = ir.CreateSelect(by_zero, zero, by_case(x.imaginary, x.real));
  Value* scaled_first = ir.CreateFMul(first, ratio);
  Value* real = ir.CreateFAdd(first, ir.CreateFMul(second, ratio));
  Value* imaginary = ir.CreateFSub(by_case(second, scaled_first), by_case(scaled_first, second));

  Value* zero_or_one = ir.CreateSelect(by_zero, zero, one);
  const auto finish = [&](Value* numerator, Value* original) {
    return ir.CreateFDiv(ir.CreateSelect(by_zero, original, ir.CreateFMul(numerator, scale)), zero_or_one);
  };
  return {finish(real, x.real), finish(imaginary, x.imaginary)};
}

/// Scaled by the larger part, so that only a result that is too large overflows.
Value* magnitude(Lanes& lanes, DType part, ComplexParts x) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* zero = lanes.number(part, 0, x.real);
  Value* one = lanes.number(part, 1, x.real);
  Value* infinity = lanes.number(part, std::numeric_limits<double>::infinity(), x.real);
  Value* real = ir.CreateUnaryIntrinsic(id::fabs, x.real);
  Value* imaginary = ir.CreateUnaryIntrinsic(id::fabs, x.imaginary);
  Value* real_leads = ir.CreateFCmpOGT(real, imaginary);
  // An infinite part outweighs a NaN.
  Value* is_infinite = ir.CreateOr(ir.CreateFCmpOEQ(real, infinity), ir.CreateFCmpOEQ(imaginary, infinity));
  Value* larger = ir.CreateSelect(is_infinite, infinity, ir.CreateSelect(real_leads, real, imaginary));
  Value* smaller = ir.CreateSelect(is_infinite, zero, ir.CreateSelect(real_leads, imaginary, real));
  Value* ratio = ir.CreateFDiv(smaller, ir.CreateSelect(ir.CreateFCmpOEQ(larger, zero), one, larger));
  return ir.CreateFMul(emit_primitive(lanes, P::sqrt, part, {multiply_add(lanes, ratio, ratio, one)}),
                       larger);
}

/// On floats, because the processor has no vectors of 128-bit integers.
Value* on_interleaved(Lanes& lanes, Primitive primitive, DType dtype, llvm::ArrayRef<Value*> operands) {
  llvm::SmallVector<Value*, 3> floats;
  if (primitive == P::select) {
    const unsigned width = Lanes::width_of(operands[0]);
    floats.push_back(width == 1
                         ? operands[0]
                         : lanes.ir.CreateShuffleVector(operands[0], llvm::createReplicatedMask(2, width)));
    operands = operands.drop_front();
  }
  for (Value* operand : operands) floats.push_back(interleaved(lanes, operand, dtype));
  return lanes.ir.CreateBitCast(emit_primitive(lanes, primitive, part_dtype(dtype), floats),
                                operands[0]->getType());
}

}  // namespace

Value* join_complex(Lanes& lanes, ComplexParts parts) {
  llvm::IRBuilder<>& ir = lanes.ir;
  const unsigned width = Lanes::width_of(parts.real);
  Value* both =
      width == 1 ? ir.CreateInsertElement(lanes.spread(parts.real, 2), parts.imaginary, 1)
                 : ir.CreateShuffleVector(parts.real, parts.imaginary, llvm::createInterleaveMask(width, 2));
  const bool is_single = parts.real->getType()->getScalarType()->isFloatTy();
  return ir.CreateBitCast(both, lanes.type(is_single ? DType::complex64 : DType::complex128, width));
}

Value* emit_complex_primitive(Lanes& lanes, Primitive primitive, DType dtype,
                              llvm::ArrayRef<Value*> operands) {
  if (primitive == P::select || primitive == P::add || primitive == P::subtract || primitive == P::negate) {
    return on_interleaved(lanes, primitive, dtype, operands);
  }
  llvm::IRBuilder<>& ir = lanes.ir;
  const ComplexParts x = split(lanes, operands.front(), dtype);
  const ComplexParts y = split(lanes, operands.back(), dtype);
  switch (primitive) {
    case P::real_part: return x.real;
    case P::imaginary_part: return x.imaginary;
    case P::multiply: return join_complex(lanes, multiply(lanes, x, y));
    case P::divide: return join_complex(lanes, divide(lanes, part_dtype(dtype), x, y));
    case P::absolute: return magnitude(lanes, part_dtype(dtype), x);
    case P::equal:
      return ir.CreateAnd(ir.CreateFCmpOEQ(x.real, y.real), ir.CreateFCmpOEQ(x.imaginary, y.imaginary));
    case P::not_equal:
      return ir.CreateOr(ir.CreateFCmpUNE(x.real, y.real), ir.CreateFCmpUNE(x.imaginary, y.imaginary));
    default: throw InternalError("no code for " + std::string(name_of(primitive)) + " on complex numbers");
  }
}

Value* emit_cast_to_complex(Lanes& lanes, Value* value, DType from, DType to) {
  const DType part = part_dtype(to);
  if (!is_complex(from)) {
    return join_complex(lanes, {emit_cast(lanes, value, from, part), lanes.number(part, 0, value)});
  }
  const ComplexParts parts = split(lanes, value, from);
  return join_complex(lanes, {emit_cast(lanes, parts.real, part_dtype(from), part),
                              emit_cast(lanes, parts.imaginary, part_dtype(from), part)});
}

}  // namespace jitscope::cpu
