#include "engine/devices/cpu/recurrences.h"

#include <algorithm>

namespace jitscope::cpu {
namespace {

struct Uses {
  /// In blocks that always run, and before any store or check on the data.
  std::vector<const Access*> loads;
  std::vector<const Access*> stores;
  bool is_always_stored = true;
};

std::map<BufferId, Uses> uses_in(const Schedule& schedule, const CountedLoop& loop) {
  std::map<BufferId, Uses> found;
  for (const BlockId id : loop.blocks) {
    const bool always_runs = loop.runs_with.at(id) == loop.head();
    for (const Schedule::Step& step : schedule.blocks[id].steps) {
      const auto* map = std::get_if<Statement>(&step);
      if (map == nullptr) continue;
      const std::vector<const Access*> accesses = map->memory_accesses();
      for (const Access* access : llvm::reverse(accesses)) {
        if (!loop.written.contains(access->buffer)) continue;
        Uses& uses = found[access->buffer];
        if (access == &map->result) {
          uses.stores.push_back(access);
          uses.is_always_stored = uses.is_always_stored && always_runs;
        } else if (always_runs && uses.stores.empty() && loop.unguarded.contains(map)) {
          uses.loads.push_back(access);
        }
      }
    }
  }
  return found;
}

bool reads_last_store(const CountedLoop& loop, Stretch& stretch, const Access& load, const Access& store) {
  const std::optional<Size> loaded = loop.linear_offset(load);
  const std::optional<Size> stored = loop.linear_offset(store);
  if (!loaded || !stored || load.dtype != store.dtype) return false;
  const Stretch::Line gap = stretch.line_of(*stored - *loaded);
  const auto* drift = llvm::dyn_cast<llvm::Constant>(gap.step);
  return drift != nullptr && drift->isZeroValue() && gap.first == stretch.addresses_of(store)->step;
}

}  // namespace

Recurrences::Recurrences(Lanes& lanes, const Schedule& schedule, const CountedLoop& loop, Stretch& stretch,
                         llvm::Value* iteration)
    : lanes_(lanes) {
  for (auto& [buffer, uses] : uses_in(schedule, loop)) {
    if (uses.stores.size() != 1 || !uses.is_always_stored) continue;
    const Access& store = *uses.stores[0];
    std::erase_if(uses.loads,
                  [&](const Access* load) { return !reads_last_store(loop, stretch, *load, store); });
    if (uses.loads.empty()) continue;
    llvm::Value* first =
        lanes.load(stretch.at(*stretch.addresses_of(*uses.loads[0]), iteration), store.dtype, 0);
    carried_[buffer] = {uses.loads, lanes.variable(first->getType())};
    lanes.ir.CreateStore(first, carried_[buffer].stored);
  }
}

void Recurrences::begin_iteration() {
  for (auto& [buffer, carried] : carried_) carried.item = lanes_.read(carried.stored);
}

llvm::Value* Recurrences::load(const Access& access, llvm::Value* address) {
  const Carried& carried = carried_.at(access.buffer);
  return std::ranges::count(carried.loads, &access) > 0 ? carried.item
                                                        : lanes_.load(address, access.dtype, 0);
}

void Recurrences::store(const Access& access, llvm::Value* address, llvm::Value* value) {
  lanes_.store(value, address, access.dtype, 0);
  lanes_.ir.CreateStore(value, carried_.at(access.buffer).stored);
}

}  // namespace jitscope::cpu
