#include "engine/runtime/arena.h"

#include <algorithm>
#include <map>

#include "engine/core/memory_pool.h"

namespace jitscope {
namespace {

/// What each scalar statement and each task touches, in the order of the blocks.
std::vector<std::vector<BufferId>> uses_in_order(const Schedule& schedule) {
  std::vector<std::vector<BufferId>> uses;
  for (const Schedule::Block& block : schedule.blocks) {
    for (const Schedule::Step& step : block.steps) {
      if (const auto* statement = std::get_if<Statement>(&step)) {
        uses.push_back(schedule.buffers_of(*statement));
        std::erase_if(uses.back(), [&](BufferId buffer) { return schedule.buffers[buffer].fits_register; });
      } else if (const auto* range = std::get_if<TaskRange>(&step)) {
        // Control code puts the scalars of every task in memory before the first.
        const size_t first = uses.size();
        for (uint32_t task = range->first; task < range->end; ++task) {
          const std::vector<BufferId> own = uses.emplace_back(schedule.buffers_of(schedule.tasks[task]));
          std::ranges::copy_if(own, std::back_inserter(uses[first]),
                               [&](BufferId buffer) { return schedule.buffers[buffer].fits_register; });
        }
      }
    }
  }
  for (std::vector<BufferId>& buffers : uses) {
    std::erase_if(buffers, [&](BufferId buffer) {
      return schedule.buffers[buffer].storage != Storage::temporary || schedule.buffers[buffer].is_dynamic();
    });
  }
  return uses;
}

int64_t first_gap(const std::map<BufferId, ByteRange>& live, int64_t start, int64_t bytes) {
  std::vector<ByteRange> taken;
  taken.reserve(live.size());
  for (const auto& [buffer, range] : live) taken.push_back(range);
  std::ranges::sort(taken, {}, &ByteRange::begin);
  for (const ByteRange& range : taken) {
    if (range.begin - start >= bytes) break;
    start = range.end;
  }
  return start;
}

int64_t room_for(const Buffer& buffer) {
  return static_cast<int64_t>(round_up(buffer.bytes.value(), MemoryPool::alignment));
}

}  // namespace

ArenaPlan plan_arena(const Schedule& schedule) {
  constexpr int64_t widest_scalar_bytes = 16;
  ArenaPlan plan;
  for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
    if (schedule.buffers[id].storage != Storage::lasting || !schedule.buffers[id].fits_register) continue;
    plan.offsets.emplace_back(id, plan.bytes);
    plan.bytes += widest_scalar_bytes;
  }
  plan.bytes = static_cast<int64_t>(round_up(plan.bytes, MemoryPool::alignment));
  for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
    const Buffer& buffer = schedule.buffers[id];
    if (buffer.is_dynamic()) {
      plan.dynamic.push_back(id);
    } else if (buffer.storage == Storage::lasting && !buffer.fits_register) {
      plan.offsets.emplace_back(id, plan.bytes);
      plan.bytes += room_for(buffer);
    }
  }
  const int64_t lasting_bytes = plan.bytes;
  const std::vector<std::vector<BufferId>> uses = uses_in_order(schedule);
  std::vector<size_t> last_use(schedule.buffers.size());
  for (size_t step = 0; step < uses.size(); ++step) {
    for (const BufferId buffer : uses[step]) last_use[buffer] = step;
  }
  std::map<BufferId, ByteRange> live;
  for (size_t step = 0; step < uses.size(); ++step) {
    for (const BufferId buffer : uses[step]) {
      if (live.contains(buffer)) continue;
      const int64_t bytes = room_for(schedule.buffers[buffer]);
      const int64_t offset = first_gap(live, lasting_bytes, bytes);
      live[buffer] = {offset, offset + bytes};
      plan.offsets.emplace_back(buffer, offset);
      plan.bytes = std::max(plan.bytes, offset + bytes);
    }
    std::erase_if(live, [&](const auto& entry) { return last_use[entry.first] == step; });
  }
  return plan;
}

}  // namespace jitscope
