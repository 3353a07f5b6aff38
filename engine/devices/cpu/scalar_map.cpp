#include "engine/devices/cpu/scalar_map.h"

#include <dlfcn.h>

#include <limits>
#include <string>

#include "engine/core/errors.h"
#include "engine/devices/cpu/arithmetic.h"
#include "engine/devices/cpu/library_calls.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using P = Primitive;

bool is_c_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

/// The very function that Python's `math` calls.
void* c_function(const Statement& map) {
  static void* const libm = dlopen("libm.so.6", RTLD_LAZY | RTLD_LOCAL);
  if (map.function.math_name.empty() || !is_c_float(map.result.dtype)) return nullptr;
  const std::string name =
      std::string(map.function.math_name) + (map.result.dtype == DType::float32 ? "f" : "");
  return dlsym(libm == nullptr ? RTLD_DEFAULT : libm, name.c_str());
}

Value* emit_library_call(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands, bool as_numpy) {
  if (void* function = as_numpy ? nullptr : c_function(map)) {
    llvm::Type* type = operands[0]->getType();
    return lanes.ir.CreateCall(
        llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*>(operands.size(), type), false),
        lanes.address_of(function), operands);
  }
  if (map.function.loop == nullptr) {
    throw Unsupported("the C library lacks " + std::string(map.function.math_name));
  }
  llvm::SmallVector<DType, 3> dtypes;
  for (const Operand& operand : map.operands) dtypes.push_back(operand.access.dtype);
  return emit_borrowed_loop(lanes, map.function, operands, dtypes, map.result.dtype);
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

Value* emit_may_have_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<Value*> operands,
                            Value* result) {
  const DType first = map.operands[0].access.dtype;
  if (const auto intrinsic = with_overflow(map.primitive, first)) {
    return lanes.ir.CreateExtractValue(lanes.ir.CreateBinaryIntrinsic(*intrinsic, operands[0], operands[1]),
                                       1);
  }
  // An op with two outputs may fail in the other one.
  if (map.function.outputs > 1) return lanes.ir.getTrue();
  if (is_c_float(map.result.dtype)) {
    return reaches(lanes, result, map.result.dtype, std::numeric_limits<double>::infinity());
  }
  if (map.primitive == P::cast && is_c_float(first) && is_signed(map.result.dtype)) {
    return reaches(lanes, operands[0], first, 0x1p31);
  }
  return lanes.ir.getTrue();
}

}  // namespace jitscope::cpu
