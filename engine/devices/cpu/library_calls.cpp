#include "engine/devices/cpu/library_calls.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "engine/devices/cpu/arithmetic.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using ValueList = llvm::SmallVector<Value*, 4>;

Value* stack_array(Lanes& lanes, const ValueList& items) {
  llvm::Type* item = items[0]->getType();
  Value* array = lanes.variable(llvm::ArrayType::get(item, items.size()));
  for (unsigned position = 0; position < items.size(); ++position) {
    lanes.ir.CreateStore(items[position], lanes.ir.CreateConstGEP1_32(item, array, position));
  }
  return array;
}

}  // namespace

Value* emit_vector_call(Lanes& lanes, void* function, unsigned bytes, DType dtype,
                        llvm::ArrayRef<Value*> operands) {
  if (dtype == DType::float16) {
    ValueList singles;
    for (Value* operand : operands) singles.push_back(emit_cast(lanes, operand, dtype, DType::float32));
    return emit_cast(lanes, emit_vector_call(lanes, function, bytes, DType::float32, singles), DType::float32,
                     dtype);
  }
  const auto native = static_cast<unsigned>(bytes / item_bytes(dtype));
  const unsigned piece = std::min(native, lanes.width);
  llvm::Type* vector = lanes.type(dtype, native);
  auto* signature =
      llvm::FunctionType::get(vector, llvm::SmallVector<llvm::Type*>(operands.size(), vector), false);
  ValueList pieces;
  for (unsigned first = 0; first < lanes.width; first += piece) {
    ValueList arguments;
    for (Value* operand : operands) arguments.push_back(lanes.take(operand, first, piece, native));
    pieces.push_back(
        lanes.take(lanes.ir.CreateCall(signature, lanes.address_of(function), arguments), 0, piece, piece));
  }
  return pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(lanes.ir, pieces);
}

Value* emit_borrowed_loop(Lanes& lanes, const LibraryFunction& function, llvm::ArrayRef<Value*> operands,
                          llvm::ArrayRef<DType> dtypes, DType result) {
  llvm::IRBuilder<>& ir = lanes.ir;
  ValueList pointers;
  ValueList strides;
  const auto add_slot = [&](int64_t stride) {
    // One item spare: NumPy's SIMD loops take operands that touch for overlapping ones, and switch algorithm.
    pointers.push_back(lanes.variable(llvm::ArrayType::get(ir.getInt128Ty(), lanes.width + 1)));
    strides.push_back(ir.getInt64(stride));
    return pointers.back();
  };
  for (size_t position = 0; position < operands.size(); ++position) {
    const int64_t bytes = item_bytes(dtypes[position]);
    const bool uniform = Lanes::width_of(operands[position]) == 1;
    lanes.store(operands[position], add_slot(uniform ? 0 : bytes), dtypes[position], bytes);
  }
  for (unsigned output = 0; output < function.outputs; ++output) {
    add_slot(output == function.kept_output ? item_bytes(result) : item_bytes(DType::complex128));
  }

  llvm::Type* pointer = ir.getPtrTy();
  ir.CreateCall(llvm::FunctionType::get(ir.getVoidTy(), {pointer, pointer, pointer, pointer}, false),
                lanes.address_of(reinterpret_cast<void*>(function.loop)),
                {stack_array(lanes, pointers), stack_array(lanes, {ir.getInt64(lanes.active)}),
                 stack_array(lanes, strides), lanes.address_of(function.data)});
  return lanes.load(pointers[operands.size() + function.kept_output], result, item_bytes(result));
}

}  // namespace jitscope::cpu
