#include "engine/replay/recording.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/core/memory_pool.h"

namespace jitscope::replay {
namespace {

using Step = Recording::Step;

constexpr size_t spare_places = 1024;

/// Adds the steps that `for_each_step` gives, by their ticks, of which `first` is the lowest.
template <class ForEachStep>
void add_in_order(std::vector<Step>& steps, Tick first, size_t count, const ForEachStep& for_each_step) {
  // Ticks count up by one, so unless much was dropped each step has its own place.
  constexpr uint32_t vacant = UINT32_MAX;
  const size_t before = steps.size();
  const size_t places = count + spare_places;
  steps.resize(before + places, Step{vacant});
  std::vector<std::pair<Tick, Step>> later;
  for_each_step([&](Tick tick, Step step) {
    const uint64_t place = static_cast<uint64_t>(tick) - static_cast<uint64_t>(first);
    if (place < places) {
      steps[before + place] = step;
    } else {
      later.emplace_back(tick, step);
    }
  });
  const auto is_vacant = [](const Step& step) { return step.index == vacant; };
  steps.erase(std::remove_if(steps.begin() + static_cast<ptrdiff_t>(before), steps.end(), is_vacant),
              steps.end());
  std::ranges::sort(later, {}, &std::pair<Tick, Step>::first);
  for (const auto& [tick, step] : later) steps.push_back(step);
}

}  // namespace

void Recording::put_in_order(const std::vector<Stretch>& stretches) {
  if (processes.empty()) processes.emplace_back();
  if (processes.size() == 1) {
    processes[0].duration_ns = duration_ns;
    processes[0].inputs = journal.size();
    processes[0].stretches = stretches.size();
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    if (index == 0 || calls[index].device != calls[index - 1].device) devices.insert(calls[index].device);
  }
  std::map<int64_t, uint16_t> thread_numbers;
  for (const Stretch& stretch : stretches) {
    thread_numbers.emplace(stretch.thread, static_cast<uint16_t>(thread_numbers.size()));
  }
  thread_ids.resize(std::min<size_t>(thread_numbers.size(), UINT16_MAX + 1));
  for (const auto& [id, number] : thread_numbers) thread_ids[number] = id;

  steps.clear();
  steps.reserve(journal.size() + 2 * calls.size() + processes.size() + spare_places);
  ask_for_huge_pages(steps.data(), steps.capacity() * sizeof(Step));
  uint32_t first_input = 0;
  uint32_t first_call = 0;
  std::span<const Stretch> rest = stretches;
  for (uint32_t process = 0; process < processes.size(); ++process) {
    if (process > 0) steps.push_back({.index = process, .kind = Step::Kind::process});
    const std::span<Journaled> inputs = std::span(journal).subspan(first_input, processes[process].inputs);
    const std::span<const Stretch> own = rest.first(processes[process].stretches);
    std::ranges::stable_sort(inputs, {}, &Journaled::tick);
    size_t own_calls = 0;
    for (const Stretch& stretch : own) own_calls += stretch.calls;

    const auto for_each_step = [&](const auto& visit) {
      for (uint32_t index = 0; index < inputs.size(); ++index) {
        visit(inputs[index].tick, Step{first_input + index});
      }
      const Tick first = inputs[0].tick;
      uint32_t index = first_call;
      for (const Stretch& stretch : own) {
        const uint16_t thread = thread_numbers[stretch.thread];
        for (const size_t end = index + stretch.calls; index < end; ++index) {
          // One that began before the recording has only an end.
          if (calls[index].begin_tick > first) {
            visit(calls[index].begin_tick, Step{index, thread, Step::Kind::begin});
          }
          if (calls[index].end_tick > first) {
            visit(calls[index].end_tick, Step{index, thread, Step::Kind::end});
          }
        }
      }
    };
    if (!inputs.empty()) add_in_order(steps, inputs[0].tick, inputs.size() + 2 * own_calls, for_each_step);
    first_input += inputs.size();
    first_call += own_calls;
    rest = rest.subspan(own.size());
  }
}

}  // namespace jitscope::replay
