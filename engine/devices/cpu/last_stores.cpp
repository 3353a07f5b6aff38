#include "engine/devices/cpu/last_stores.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace jitscope::cpu {
namespace {

/// Each takes two registers.
constexpr size_t most_buffers_followed = 3;
/// Comparing every load with every store would be quadratic in an unrolled loop.
constexpr size_t most_stores_compared = 16;

/// Whether it reads the same item, or the one before or after along the counter that was defined last.
bool may_follow(const Access& load, const Access& store) {
  if (load.dtype != store.dtype || load.offset.terms() != store.offset.terms()) return false;
  if (load.offset.constant_term() == store.offset.constant_term()) return true;
  if (store.offset.is_constant()) return false;
  const Size::Term& innermost = *std::ranges::max_element(
      store.offset.terms(), {}, [](const Size::Term& term) { return term.factors.back(); });
  const auto gap = static_cast<uint64_t>(load.offset.constant_term()) -
                   static_cast<uint64_t>(store.offset.constant_term());
  return gap == static_cast<uint64_t>(innermost.coefficient) ||
         -gap == static_cast<uint64_t>(innermost.coefficient);
}

}  // namespace

LastStores::LastStores(Lanes& lanes, const Schedule& schedule) : lanes_(lanes) {
  if (std::ranges::none_of(schedule.blocks,
                           [](const Schedule::Block& block) { return block.interruption.has_value(); })) {
    return;
  }
  std::map<BufferId, std::vector<const Access*>> stores;
  // Backwards, so that a load meets the stores that come after it, and so before it in the next iteration.
  for (const Schedule::Block& block : llvm::reverse(schedule.blocks)) {
    for (const Schedule::Step& step : llvm::reverse(block.steps)) {
      const auto* map = std::get_if<Statement>(&step);
      if (map == nullptr) continue;
      for (const Access* access : map->memory_accesses()) {
        const Buffer& buffer = schedule.buffers[access->buffer];
        if (buffer.fits_register || buffer.changes_hands || access->is_indirect) continue;
        std::vector<const Access*>& later = stores[access->buffer];
        if (access == &map->result) {
          if (later.size() < most_stores_compared) later.push_back(access);
        } else if (std::ranges::any_of(later,
                                       [&](const Access* store) { return may_follow(*access, *store); }) &&
                   (lasts_.contains(access->buffer) || lasts_.size() < most_buffers_followed)) {
          lasts_.try_emplace(access->buffer, Last{access->dtype})
              .first->second.readers.push_back(access->offset);
        }
      }
    }
  }
  for (auto& [buffer, last] : lasts_) {
    last.address = lanes.variable(lanes.ir.getPtrTy());
    last.value = lanes.variable(lanes.type(last.dtype, 1));
    forget(last);
  }
}

llvm::Value* LastStores::load(const Access& access, llvm::Value* address) {
  const auto found = lasts_.find(access.buffer);
  if (found == lasts_.end() || found->second.dtype != access.dtype ||
      std::ranges::count(found->second.readers, access.offset) == 0) {
    return lanes_.load(address, access.dtype, 0);
  }
  llvm::IRBuilder<>& ir = lanes_.ir;
  const Last& last = found->second;
  llvm::Type* type = last.value->getAllocatedType();
  llvm::AllocaInst* item = lanes_.variable(type);
  ir.CreateStore(ir.CreateLoad(type, last.value), item);
  // A branch, because a select would still wait for the load.
  lanes_.emit_if(ir.CreateICmpNE(ir.CreateLoad(ir.getPtrTy(), last.address), address),
                 [&] { ir.CreateStore(lanes_.load(address, access.dtype, 0), item); });
  return ir.CreateLoad(type, item);
}

void LastStores::store(const Access& access, llvm::Value* address, llvm::Value* value) {
  lanes_.store(value, address, access.dtype, 0);
  const auto found = lasts_.find(access.buffer);
  if (found == lasts_.end()) return;
  const Last& last = found->second;
  if (last.dtype != access.dtype) return forget(last);
  lanes_.ir.CreateStore(address, last.address);
  lanes_.ir.CreateStore(value, last.value);
}

void LastStores::forget(const Last& last) {
  // The value too, so that no call has to keep it.
  for (llvm::AllocaInst* variable : {last.address, last.value}) {
    lanes_.ir.CreateStore(llvm::Constant::getNullValue(variable->getAllocatedType()), variable);
  }
}

void LastStores::forget_all() {
  for (const auto& [buffer, last] : lasts_) forget(last);
}

}  // namespace jitscope::cpu
