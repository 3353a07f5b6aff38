#include "engine/devices/cpu/library_calls.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "engine/devices/cpu/arithmetic.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using ValueList = llvm::SmallVector<Value*, 4>;

}  // namespace

Value* stack_array(Lanes& lanes, llvm::ArrayRef<Value*> items) {
  llvm::Type* item = items[0]->getType();
  Value* array = lanes.variable(llvm::ArrayType::get(item, items.size()));
  for (unsigned position = 0; position < items.size(); ++position) {
    lanes.ir.CreateStore(items[position], lanes.ir.CreateConstGEP1_32(item, array, position));
  }
  return array;
}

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

void emit_loop_call(Lanes& lanes, const LibraryFunction& function, llvm::ArrayRef<LoopArgument> arguments,
                    Value* count) {
  ValueList pointers;
  ValueList strides;
  for (const auto& [address, bytes] : arguments) {
    strides.push_back(lanes.ir.getInt64(function.is_lone(pointers.size()) ? 0 : bytes));
    pointers.push_back(address);
  }
  lanes.call(reinterpret_cast<void*>(function.loop), lanes.ir.getVoidTy(),
             {stack_array(lanes, pointers), stack_array(lanes, {count}), stack_array(lanes, strides),
              lanes.address_of(function.data)});
}

Value* emit_borrowed_loop(Lanes& lanes, const LibraryFunction& function, llvm::ArrayRef<Value*> operands,
                          llvm::ArrayRef<DType> dtypes, DType result) {
  llvm::SmallVector<LoopArgument, 4> arguments;
  const auto add_slot = [&](DType dtype) {
    // NumPy's vector loops take operands less than a register apart for overlapping ones, and switch
    // algorithm.
    constexpr unsigned spare_items = 4;
    Value* slot = lanes.variable(llvm::ArrayType::get(lanes.ir.getInt128Ty(), lanes.width + spare_items));
    arguments.push_back({slot, item_bytes(dtype)});
    return slot;
  };
  for (size_t position = 0; position < operands.size(); ++position) {
    lanes.store(operands[position], add_slot(dtypes[position]), dtypes[position],
                item_bytes(dtypes[position]));
  }
  for (unsigned output = 0; output < function.outputs; ++output) {
    add_slot(output == function.kept_output ? result : DType::complex128);
  }
  emit_loop_call(lanes, function, arguments, lanes.ir.getInt64(lanes.active));
  return lanes.load(arguments[operands.size() + function.kept_output].address, result, item_bytes(result));
}

}  // namespace jitscope::cpu
