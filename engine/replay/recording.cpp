#include "engine/replay/recording.h"

#include <algorithm>
#include <utility>

#include "engine/core/memory_pool.h"

namespace jitscope::replay {

void Recording::put_in_order(const std::vector<Stretch>& stretches) {
  std::ranges::stable_sort(journal, {}, &Journaled::tick);
  steps.clear();
  for (size_t index = 0; index < calls.size(); ++index) {
    if (index == 0 || calls[index].device != calls[index - 1].device) devices.insert(calls[index].device);
  }
  if (journal.empty()) return;
  std::map<int64_t, uint16_t> thread_numbers;
  for (const Stretch& stretch : stretches) {
    thread_numbers.emplace(stretch.thread, static_cast<uint16_t>(thread_numbers.size()));
  }
  thread_ids.resize(std::min<size_t>(thread_numbers.size(), UINT16_MAX + 1));
  for (const auto& [id, number] : thread_numbers) thread_ids[number] = id;

  const Tick first = journal[0].tick;
  const auto for_each_step = [&](const auto& visit) {
    for (uint32_t index = 0; index < journal.size(); ++index) visit(journal[index].tick, Step{index});
    uint32_t index = 0;
    for (const Stretch& stretch : stretches) {
      const uint16_t thread = thread_numbers[stretch.thread];
      for (const size_t end = index + stretch.calls; index < end; ++index) {
        // One that began before the recording has only an end.
        if (calls[index].begin_tick > first) {
          visit(calls[index].begin_tick, Step{index, thread, Step::Kind::begin});
        }
        if (calls[index].end_tick > first) visit(calls[index].end_tick, Step{index, thread, Step::Kind::end});
      }
    }
  };

  // Ticks count up by one, so unless much was dropped each step has its own place.
  constexpr uint32_t vacant = UINT32_MAX;
  const size_t places = journal.size() + 2 * calls.size() + 1024;
  steps.reserve(places);
  ask_for_huge_pages(steps.data(), places * sizeof(Step));
  steps.assign(places, Step{vacant});
  std::vector<std::pair<Tick, Step>> later;
  for_each_step([&](Tick tick, Step step) {
    const uint64_t place = static_cast<uint64_t>(tick) - static_cast<uint64_t>(first);
    if (place < places) {
      steps[place] = step;
    } else {
      later.emplace_back(tick, step);
    }
  });
  std::erase_if(steps, [](const Step& step) { return step.index == vacant; });
  std::ranges::sort(later, {}, &std::pair<Tick, Step>::first);
  for (const auto& [tick, step] : later) steps.push_back(step);
}

}  // namespace jitscope::replay
