#include "engine/runtime/arena.h"

#include <algorithm>
#include <map>

#include "engine/core/memory_pool.h"

namespace jitscope {
namespace {

std::vector<BufferId> temporaries_of(const Schedule& schedule, const Schedule::Step& step) {
  std::vector<BufferId> buffers;
  if (const auto* product = std::get_if<Statement>(&step)) {
    for (const Access* access : product->memory_accesses()) buffers.push_back(access->buffer);
  } else {
    buffers = schedule.kernels[std::get<size_t>(step)].buffers;
  }
  std::erase_if(buffers,
                [&](BufferId buffer) { return schedule.buffers[buffer].storage != Storage::temporary; });
  return buffers;
}

int64_t first_gap(const std::map<BufferId, ByteRange>& live, int64_t bytes) {
  std::vector<ByteRange> taken;
  taken.reserve(live.size());
  for (const auto& [buffer, range] : live) taken.push_back(range);
  std::ranges::sort(taken, {}, &ByteRange::begin);
  int64_t start = 0;
  for (const ByteRange& range : taken) {
    if (range.begin - start >= bytes) break;
    start = range.end;
  }
  return start;
}

}  // namespace

ArenaPlan plan_arena(const Schedule& schedule) {
  std::vector<size_t> last_step(schedule.buffers.size());
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    for (const BufferId buffer : temporaries_of(schedule, schedule.steps[step])) last_step[buffer] = step;
  }

  ArenaPlan plan;
  std::map<BufferId, ByteRange> live;
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    for (const BufferId buffer : temporaries_of(schedule, schedule.steps[step])) {
      if (live.contains(buffer)) continue;
      const auto bytes =
          static_cast<int64_t>(round_up(schedule.buffers[buffer].bytes, MemoryPool::alignment));
      const int64_t offset = first_gap(live, bytes);
      live[buffer] = {offset, offset + bytes};
      plan.offsets.emplace_back(buffer, offset);
      plan.bytes = std::max(plan.bytes, offset + bytes);
    }
    std::erase_if(live, [&](const auto& entry) { return last_step[entry.first] == step; });
  }
  return plan;
}

}  // namespace jitscope
