#include "engine/devices/cpu/lanes.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>

#include "engine/devices/cpu/imports.h"

namespace jitscope::cpu {
namespace {

/// Whether whole vectors, with what lies between the items, are faster to read than the items one by one.
bool is_interleaved(DType dtype, int64_t stride) {
  constexpr int64_t most_items = 4;
  constexpr int64_t most_bytes = 16;
  const int64_t bytes = item_bytes(dtype);
  return stride > bytes && stride % bytes == 0 && stride <= std::min(most_items * bytes, most_bytes);
}

}  // namespace

Lanes::Lanes(llvm::Function& function, const Host& host_machine)
    : ir(llvm::BasicBlock::Create(function.getContext(), "", &function)), host(host_machine) {
  // Strict ops are never contracted, dropped or run speculatively, so the flags can be trusted.
  ir.setIsFPConstrained(true);
  ir.setDefaultConstrainedExcept(llvm::fp::ebStrict);
  ir.setDefaultConstrainedRounding(llvm::RoundingMode::NearestTiesToEven);
  ir.setConstrainedFPFunctionAttr();
}

unsigned Lanes::width_of(const llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : vector->getNumElements();
}

llvm::Type* Lanes::type(DType dtype, unsigned lanes) {
  llvm::Type* item = ir.getIntNTy(dtype == DType::boolean ? 1 : 8 * item_bytes(dtype));
  if (dtype == DType::float32) item = ir.getFloatTy();
  if (dtype == DType::float64) item = ir.getDoubleTy();
  return lanes == 1 ? item : llvm::FixedVectorType::get(item, lanes);
}

llvm::Value* Lanes::constant(Scalar value) {
  if (value.dtype == DType::boolean) return ir.getInt1(value.bits != 0);
  if (value.dtype == DType::complex128) return ir.getInt(llvm::APInt(128, {value.bits, value.high_bits}));
  return ir.CreateBitCast(ir.getIntN(8 * item_bytes(value.dtype), value.bits), type(value.dtype, 1));
}

llvm::Value* Lanes::number(DType dtype, double value, const llvm::Value* like) {
  return spread(constant(Scalar::of(dtype, value)), width_of(like));
}

llvm::Value* Lanes::address_of(const void* pointer) {
  return import_of(*ir.GetInsertBlock()->getModule(), pointer);
}

llvm::Value* Lanes::spread(llvm::Value* value, unsigned lanes) {
  return lanes == 1 || value->getType()->isVectorTy() ? value : ir.CreateVectorSplat(lanes, value);
}

llvm::Value* Lanes::take(llvm::Value* vector, unsigned first, unsigned count, unsigned lanes) {
  if (!vector->getType()->isVectorTy()) return spread(vector, lanes);
  if (lanes == 1) return ir.CreateExtractElement(vector, first);
  if (count == lanes && lanes == width_of(vector)) return vector;
  llvm::SmallVector<int, 64> picks(lanes, static_cast<int>(first));
  for (unsigned lane = 0; lane < count; ++lane) picks[lane] = static_cast<int>(first + lane);
  return ir.CreateShuffleVector(vector, picks);
}

llvm::Value* Lanes::bits_of(llvm::Value* mask) {
  const unsigned lanes = std::max(width_of(mask), active);
  return ir.CreateTrunc(ir.CreateBitCast(spread(mask, lanes), ir.getIntNTy(lanes)), ir.getIntNTy(active));
}

llvm::Value* Lanes::lane_address(llvm::Value* address, int64_t stride, unsigned lane) {
  return ir.CreatePtrAdd(address, ir.getInt64(stride * lane));
}

/// Picks every `step`th item from whole vectors, of which the last ends with the last lane's item.
llvm::Value* Lanes::load_interleaved(llvm::Value* address, DType dtype, unsigned step) {
  llvm::Value* items = llvm::PoisonValue::get(type(dtype, width));
  for (unsigned piece = 0; piece < step; ++piece) {
    const unsigned first = std::min(piece * width, (width - 1) * step + 1 - width);
    llvm::Value* read = ir.CreateAlignedLoad(
        items->getType(), lane_address(address, item_bytes(dtype), first), llvm::Align(alignment_of(dtype)));
    llvm::SmallVector<int, 64> picks;
    for (unsigned lane = 0; lane < width; ++lane) {
      const bool is_here = lane * step / width == piece;
      picks.push_back(static_cast<int>(is_here ? width + lane * step - first : lane));
    }
    items = ir.CreateShuffleVector(items, read, picks);
  }
  return items;
}

llvm::Value* Lanes::load(llvm::Value* address, DType dtype, int64_t stride) {
  const auto read = [&](unsigned first_lane, unsigned lanes) -> llvm::Value* {
    return ir.CreateAlignedLoad(type(in_memory(dtype), lanes), lane_address(address, stride, first_lane),
                                llvm::Align(alignment_of(dtype)));
  };
  llvm::Value* items = nullptr;
  if (stride == 0 || active == 1) {
    items = spread(read(0, 1), stride == 0 ? 1 : width);
  } else if (stride == item_bytes(dtype)) {
    items = take(read(0, active), 0, active, width);
  } else if (stride == -item_bytes(dtype)) {
    items = take(ir.CreateVectorReverse(read(active - 1, active)), 0, active, width);
  } else if (active == width && is_interleaved(dtype, stride)) {
    items = load_interleaved(address, in_memory(dtype), stride / item_bytes(dtype));
  } else {
    items = spread(read(0, 1), width);
    for (unsigned lane = 1; lane < active; ++lane) items = ir.CreateInsertElement(items, read(lane, 1), lane);
  }
  return dtype == DType::boolean ? ir.CreateIsNotNull(items) : items;
}

void Lanes::store(llvm::Value* value, llvm::Value* address, DType dtype, int64_t stride) {
  const llvm::Align alignment(alignment_of(dtype));
  if (dtype == DType::boolean) value = ir.CreateZExt(value, type(DType::uint8, width_of(value)));
  if (stride == item_bytes(dtype)) {
    ir.CreateAlignedStore(take(value, 0, active, active), address, alignment);
    return;
  }
  if (stride == -item_bytes(dtype) && active > 1) {
    ir.CreateAlignedStore(ir.CreateVectorReverse(take(value, 0, active, active)),
                          lane_address(address, stride, active - 1), alignment);
    return;
  }
  for (unsigned lane = 0; lane < active; ++lane) {
    ir.CreateAlignedStore(take(value, lane, 1, 1), lane_address(address, stride, lane), alignment);
  }
}

llvm::AllocaInst* Lanes::variable(llvm::Type* held) {
  llvm::BasicBlock& entry = ir.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(held);
}

llvm::BasicBlock* Lanes::new_block() {
  return llvm::BasicBlock::Create(ir.getContext(), "", ir.GetInsertBlock()->getParent());
}

llvm::Value* Lanes::call(const void* function, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  return ir.CreateCall(llvm::FunctionType::get(result, types, false), address_of(function), arguments);
}

void Lanes::emit_if(llvm::Value* condition, const std::function<void()>& body, bool is_rare) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    if (known->isOne()) body();
    return;
  }
  llvm::BasicBlock* inside = new_block();
  llvm::BasicBlock* after = new_block();
  ir.CreateCondBr(condition, inside, after,
                  is_rare ? llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights() : nullptr);
  ir.SetInsertPoint(inside);
  body();
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
}

void Lanes::emit_rarely(llvm::Value* condition, const std::function<void()>& body) {
  llvm::BasicBlock* inside = new_block();
  llvm::BasicBlock* after = new_block();
  ir.CreateCondBr(condition, inside, after, llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights());
  ir.SetInsertPoint(inside);
  body();
  if (ir.GetInsertBlock()->getTerminator() == nullptr) ir.CreateBr(after);
  ir.SetInsertPoint(after);
}

void Lanes::leave_if(llvm::Value* condition, llvm::BasicBlock* target) {
  llvm::BasicBlock* after = new_block();
  ir.CreateCondBr(condition, target, after, llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights());
  ir.SetInsertPoint(after);
}

void Lanes::emit_for(llvm::Value* begin, llvm::Value* end, int64_t step,
                     const std::function<void(llvm::Value*)>& body) {
  emit_for_until(begin, end, step, [&](llvm::Value* counter) {
    body(counter);
    return nullptr;
  });
}

void Lanes::emit_for_until(llvm::Value* begin, llvm::Value* end, int64_t step,
                           const std::function<llvm::Value*(llvm::Value*)>& body) {
  emit_if(ir.CreateICmpSLT(begin, end), [&] {
    llvm::BasicBlock* before = ir.GetInsertBlock();
    llvm::BasicBlock* top = new_block();
    ir.CreateBr(top);
    ir.SetInsertPoint(top);
    llvm::PHINode* counter = ir.CreatePHI(ir.getInt64Ty(), 2);
    counter->addIncoming(begin, before);
    llvm::Value* is_done = body(counter);
    llvm::Value* next = ir.CreateNSWAdd(counter, ir.getInt64(step));
    counter->addIncoming(next, ir.GetInsertBlock());
    llvm::BasicBlock* after = new_block();
    llvm::Value* goes_on = ir.CreateICmpSLT(next, end);
    if (is_done != nullptr) goes_on = ir.CreateAnd(goes_on, ir.CreateNot(is_done));
    ir.CreateCondBr(goes_on, top, after);
    ir.SetInsertPoint(after);
  });
}

}  // namespace jitscope::cpu
