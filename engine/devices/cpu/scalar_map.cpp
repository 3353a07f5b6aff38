#include "engine/devices/cpu/scalar_map.h"

#include <dlfcn.h>

#include <limits>
#include <string>

#include "engine/core/errors.h"
#include "engine/devices/cpu/arithmetic.h"
#include "engine/devices/cpu/library_calls.h"
#include "engine/reasons/why.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using P = Primitive;

bool is_c_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

/// The very function that Python's `math` calls.
void* c_function(const Statement& map) {
  static void* const libm = dlopen("libm.so.6", RTLD_LAZY | RTLD_LOCAL);
  if (map.function.math_name.empty() || map.function.must_use_loop || !is_c_float(map.result.dtype)) {
    return nullptr;
  }
  const std::string name =
      std::string(map.function.math_name) + (map.result.dtype == DType::float32 ? "f" : "");
  return dlsym(libm == nullptr ? RTLD_DEFAULT : libm, name.c_str());
}

/// Before its last rounding, C's `pow` is within 0.02 ULP of the true value in this range. `square` is the
/// larger power of the two.
Value* is_in_range_of_pow(Lanes& lanes, Value* square) {
  llvm::IRBuilder<>& ir = lanes.ir;
  const auto number = [&](double value) { return lanes.number(DType::float64, value, square); };
  return ir.CreateAnd(ir.CreateFCmpOGT(square, number(1e-40)), ir.CreateFCmpOLT(square, number(1e40)));
}

Shortcut root_for_pow(Lanes& lanes, Value* x) {
  constexpr uint64_t exponent_bits = uint64_t{0x7ff} << 52;
  llvm::IRBuilder<>& ir = lanes.ir;
  const auto magnitude = [&](Value* value) { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value); };
  Value* root = emit_primitive(lanes, P::sqrt, DType::float64, {magnitude(x)});
  // The true root is `lost / (2 * root)` away. Just below a power of two, floats lie twice as close.
  Value* lost = multiply_add(lanes, root, root, ir.CreateFNeg(x));
  Value* below = ir.CreateSub(ir.CreateBitCast(root, lanes.type(DType::int64, Lanes::width_of(x))),
                              lanes.number(DType::int64, 1, x));
  Value* scale = ir.CreateBitCast(ir.CreateAnd(below, exponent_bits), x->getType());
  Value* most = ir.CreateFMul(ir.CreateFMul(root, lanes.number(DType::float64, 0.95 * 0x1p-52, x)), scale);
  Value* is_clear = ir.CreateFCmpOLT(magnitude(lost), most);
  return {root, ir.CreateAnd(is_clear, is_in_range_of_pow(lanes, x))};
}

Shortcut square_for_pow(Lanes& lanes, Value* x) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* square = ir.CreateFMul(x, x);
  Value* lost = multiply_add(lanes, x, x, ir.CreateFNeg(square));
  Value* is_clear =
      ir.CreateFCmpOEQ(multiply_add(lanes, lost, lanes.number(DType::float64, 1.05, x), square), square);
  return {square, ir.CreateAnd(is_clear, is_in_range_of_pow(lanes, square))};
}

Value* emit_library_call(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands, bool as_numpy) {
  if (as_numpy || !has_shortcut(map, lanes.host)) return emit_function_call(lanes, map, operands, as_numpy);
  const Shortcut shortcut = emit_shortcut(lanes, map, operands[0]);
  llvm::AllocaInst* result = lanes.variable(shortcut.result->getType());
  lanes.ir.CreateStore(shortcut.result, result);
  lanes.emit_if(
      lanes.ir.CreateNot(shortcut.is_right),
      [&] { lanes.ir.CreateStore(emit_function_call(lanes, map, operands, false), result); }, true);
  return lanes.read(result);
}

/// True of a NaN too.
Value* reaches(Lanes& lanes, Value* value, DType dtype, double size) {
  return lanes.ir.CreateFCmpUGE(lanes.ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value),
                                lanes.number(dtype, size, value));
}

std::optional<llvm::Intrinsic::ID> with_overflow(Primitive primitive, DType dtype) {
  namespace id = llvm::Intrinsic;
  const bool sign = is_signed(dtype);
  switch (primitive) {
    case P::checked_add: return sign ? id::sadd_with_overflow : id::uadd_with_overflow;
    case P::checked_subtract: return sign ? id::ssub_with_overflow : id::usub_with_overflow;
    case P::checked_multiply: return sign ? id::smul_with_overflow : id::umul_with_overflow;
    default: return std::nullopt;
  }
}

}  // namespace

bool has_shortcut(const Statement& map, const Host& host) {
  const Operand& last = map.operands.back();
  return map.function.math_name == "pow" && last.kind == Operand::Kind::constant && host.has_fma() &&
         (last.constant == Scalar::of(DType::float64, 2) ||
          last.constant == Scalar::of(DType::float64, 0.5)) &&
         c_function(map) != nullptr;
}

Shortcut emit_shortcut(Lanes& lanes, const Statement& map, Value* x) {
  return map.operands.back().constant.as_double() == 2 ? square_for_pow(lanes, x) : root_for_pow(lanes, x);
}

Value* emit_function_call(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands,
                          bool as_numpy) {
  if (void* function = as_numpy && map.function.loop != nullptr ? nullptr : c_function(map)) {
    return lanes.call(function, operands[0]->getType(), operands);
  }
  if (map.function.loop == nullptr) {
    throw Unsupported(Why::no_math_function, map.function.math_name);
  }
  llvm::SmallVector<DType, 3> dtypes;
  for (const Operand& operand : map.operands) dtypes.push_back(operand.access.dtype);
  return emit_borrowed_loop(lanes, map.function, operands, dtypes, map.result.dtype);
}

Value* emit_scalar_map(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands, bool as_numpy) {
  const DType last = map.operands.back().access.dtype;
  if (const auto intrinsic = with_overflow(map.primitive, last); intrinsic && !as_numpy) {
    return lanes.ir.CreateExtractValue(lanes.ir.CreateBinaryIntrinsic(*intrinsic, operands[0], operands[1]),
                                       0);
  }
  // Unlike a strict comparison, a plain one and its select become a minimum, with no branch to mispredict.
  if (is_c_float(last) && (map.primitive == P::less || map.primitive == P::less_equal)) {
    const auto predicate = map.primitive == P::less ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OLE;
    return lanes.ir.Insert(
        llvm::CmpInst::Create(llvm::Instruction::FCmp, predicate, operands[0], operands[1]));
  }
  switch (map.primitive) {
    case P::copy: return operands[0];
    case P::cast: return emit_cast(lanes, operands[0], last, map.result.dtype);
    case P::library: return emit_library_call(lanes, map, operands, as_numpy);
    default: return emit_primitive(lanes, map.primitive, last, operands);
  }
}

bool has_cheap_test(const Statement& map) {
  const DType first = map.operands[0].access.dtype;
  // An op with two outputs may fail in the other one.
  return with_overflow(map.primitive, first) || (map.function.outputs <= 1 && is_c_float(map.result.dtype)) ||
         (map.primitive == P::cast && is_c_float(first) && is_signed(map.result.dtype));
}

Value* emit_may_have_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands,
                            Value* result) {
  if (!has_cheap_test(map)) return lanes.ir.getTrue();
  const DType first = map.operands[0].access.dtype;
  if (const auto intrinsic = with_overflow(map.primitive, first)) {
    return lanes.ir.CreateExtractValue(lanes.ir.CreateBinaryIntrinsic(*intrinsic, operands[0], operands[1]),
                                       1);
  }
  if (is_c_float(map.result.dtype)) {
    return reaches(lanes, result, map.result.dtype, std::numeric_limits<double>::infinity());
  }
  return reaches(lanes, operands[0], first, 0x1p31);
}

bool is_float_arithmetic(const Statement& map) {
  return is_c_float(map.result.dtype) &&
         llvm::is_contained({P::add, P::subtract, P::multiply, P::divide, P::sqrt}, map.primitive);
}

bool passes_on_failure(const Statement& map, size_t operand) {
  // An infinite divisor gives zero.
  return is_float_arithmetic(map) && (map.primitive != P::divide || operand == 0);
}

Value* emit_has_likely_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands,
                              Value* result) {
  llvm::IRBuilder<>& ir = lanes.ir;
  Value* may_have = emit_may_have_failed(lanes, map, operands, result);
  if (!is_float_arithmetic(map)) return may_have;
  for (Value* operand : operands) {
    Value* is_not_finite = reaches(lanes, operand, map.result.dtype, std::numeric_limits<double>::infinity());
    may_have = ir.CreateAnd(may_have, ir.CreateNot(is_not_finite));
  }
  return ir.CreateOr(may_have, ir.CreateFCmpUNO(result, result));
}

}  // namespace jitscope::cpu
