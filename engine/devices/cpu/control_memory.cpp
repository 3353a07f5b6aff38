#include "engine/devices/cpu/control_memory.h"

#include <cstddef>
#include <set>

#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/interface/backend.h"

namespace jitscope::cpu {

using llvm::Value;

ControlMemory::ControlMemory(Lanes& lanes, const Schedule& schedule, Value* call)
    : lanes_(lanes),
      ir_(lanes.ir),
      schedule_(schedule),
      call_(call),
      table_(pointer_field(offsetof(ControlCall, buffers))),
      arena_(pointer_field(offsetof(ControlCall, arena))) {}

llvm::AllocaInst* ControlMemory::new_cell(Value* first) {
  llvm::AllocaInst* cell = lanes_.variable(first->getType());
  const llvm::IRBuilderBase::InsertPointGuard back(ir_);
  ir_.SetInsertPoint(start_);
  ir_.CreateStore(first, cell, /*isVolatile=*/true);
  return cell;
}

Value* ControlMemory::field(size_t offset) { return ir_.CreatePtrAdd(call_, ir_.getInt64(offset)); }

Value* ControlMemory::pointer_field(size_t offset) { return ir_.CreateLoad(ir_.getPtrTy(), field(offset)); }

Value* ControlMemory::table_entry(BufferId buffer) {
  return ir_.CreateConstGEP1_32(ir_.getPtrTy(), table_, buffer);
}

Value* ControlMemory::base(BufferId buffer) {
  const Buffer& info = schedule_.buffers[buffer];
  if (info.changes_hands || info.is_dynamic()) return ir_.CreateLoad(ir_.getPtrTy(), table_entry(buffer));
  // A pointer for each would have to be kept for the whole run.
  if (info.arena_offset) return ir_.CreatePtrAdd(arena_, ir_.getInt64(*info.arena_offset));
  Value*& known = fixed_bases_[buffer];
  if (known == nullptr) {
    const llvm::IRBuilderBase::InsertPointGuard back(ir_);
    ir_.SetInsertPoint(start_);
    known = ir_.CreateLoad(ir_.getPtrTy(), table_entry(buffer));
  }
  return known;
}

llvm::AllocaInst* ControlMemory::variable(BufferId buffer) {
  if (!schedule_.buffers[buffer].fits_register) return nullptr;
  llvm::AllocaInst*& known = variables_[buffer];
  if (known != nullptr) return known;
  const DType dtype = schedule_.dtypes[buffer];
  known = lanes_.variable(lanes_.type(dtype, 1));
  if (schedule_.buffers[buffer].storage == Storage::input) {
    Value* place = base(buffer);
    const llvm::IRBuilderBase::InsertPointGuard back(ir_);
    ir_.SetInsertPoint(start_);
    ir_.CreateStore(lanes_.load(place, dtype, 0), known);
  }
  return known;
}

Value* ControlMemory::read(BufferId scalar) {
  const auto constant = schedule_.constants.find(scalar);
  if (constant != schedule_.constants.end()) return lanes_.constant(constant->second);
  llvm::AllocaInst* held = variable(scalar);
  if (held != nullptr) return lanes_.read(held);
  return lanes_.load(base(scalar), scalar < schedule_.dtypes.size() ? schedule_.dtypes[scalar] : DType::int64,
                     0);
}

void ControlMemory::write(BufferId scalar, Value* value) { ir_.CreateStore(value, variable(scalar)); }

Value* ControlMemory::size(const Size& polynomial) {
  return emit_size(ir_, polynomial, [&](Size::Symbol symbol) { return read(symbol); });
}

void ControlMemory::copy_to_memory(const std::vector<BufferId>& buffers) {
  for (const BufferId buffer : std::set(buffers.begin(), buffers.end())) {
    const Buffer& info = schedule_.buffers[buffer];
    if (info.fits_register && info.storage != Storage::input) {
      lanes_.store(read(buffer), base(buffer), schedule_.dtypes[buffer], 0);
    }
  }
}

void ControlMemory::count(uint32_t counter, Value* runs) {
  Value* place =
      ir_.CreateConstGEP1_32(ir_.getInt64Ty(), pointer_field(offsetof(ControlCall, counters)), counter);
  ir_.CreateStore(ir_.CreateAdd(ir_.CreateLoad(ir_.getInt64Ty(), place), runs), place);
}

}  // namespace jitscope::cpu
