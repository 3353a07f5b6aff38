#include "engine/devices/cpu/control_helpers.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

#include <cstddef>

#include "engine/devices/interface/backend.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

constexpr int64_t ns_between_polls = 50'000;

void drop_flags() { take_float_flags(); }

llvm::SmallVector<llvm::Type*> types_of(llvm::ArrayRef<Value*> values) {
  return llvm::map_to_vector(values, [](const Value* value) { return value->getType(); });
}

}  // namespace

ControlHelpers::ControlHelpers(Lanes& lanes, ControlMemory& memory)
    : lanes_(lanes), ir_(lanes.ir), memory_(memory), until_poll_(lanes.variable(ir_.getInt64Ty())) {
  put_off_poll();
}

Value* ControlHelpers::ask(size_t helper_offset, llvm::ArrayRef<Value*> arguments) {
  return ir_.CreateCall(llvm::FunctionType::get(ir_.getInt64Ty(), types_of(arguments), false),
                        memory_.pointer_field(helper_offset), arguments);
}

void ControlHelpers::end_if_failed(Value* answer) {
  lanes_.emit_rarely(ir_.CreateICmpEQ(answer, ir_.getInt64(ControlCall::failed)),
                     [&] { ir_.CreateRet(answer); });
}

void ControlHelpers::call_rarely(Value* callee, llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types = types_of(arguments);
  llvm::FunctionType* signature = llvm::FunctionType::get(ir_.getVoidTy(), types, false);
  llvm::Function*& keeper = register_keepers_[signature];
  if (keeper == nullptr) {
    types.push_back(ir_.getPtrTy());
    keeper = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), types, false),
                                    llvm::Function::PrivateLinkage, "", ir_.GetInsertBlock()->getModule());
    keeper->setCallingConv(llvm::CallingConv::PreserveAll);
    keeper->setDoesNotThrow();
    llvm::IRBuilder<> inside(llvm::BasicBlock::Create(ir_.getContext(), "", keeper));
    llvm::SmallVector<Value*> passed(llvm::make_pointer_range(keeper->args()));
    Value* target = passed.pop_back_val();
    inside.CreateCall(signature, target, passed);
    inside.CreateRetVoid();
  }
  llvm::SmallVector<Value*> all(arguments);
  all.push_back(callee);
  ir_.CreateCall(keeper, all)->setCallingConv(keeper->getCallingConv());
}

Value* ControlHelpers::has_errors() {
  return ir_.CreateIsNotNull(
      ir_.CreateLoad(ir_.getInt8Ty(), memory_.field(offsetof(ControlCall, has_errors))));
}

void ControlHelpers::clear_flags() {
  call_rarely(lanes_.address_of(reinterpret_cast<void*>(drop_flags)), {});
}

Value* ControlHelpers::spend(Value* nanoseconds) {
  Value* left = ir_.CreateSub(lanes_.read(until_poll_), nanoseconds);
  ir_.CreateStore(left, until_poll_);
  return ir_.CreateIsNeg(left);
}

void ControlHelpers::put_off_poll() { ir_.CreateStore(ir_.getInt64(ns_between_polls), until_poll_); }

}  // namespace jitscope::cpu
