// The part of CapturedGraph that deals with devices, and with tensors that live on one.

#include <algorithm>
#include <list>

#include "engine/python/execution/captured.h"
#include "engine/python/execution/lock_holder.h"
#include "engine/python/execution/new_array.h"
#include "engine/python/execution/transfers.h"
#include "engine/python/execution/visitor.h"
#include "engine/reasons/why.h"
#include "engine/runtime/device/device_run.h"

namespace jitscope::python {
Device CapturedGraph::home_of_results(const Slots& slots) const {
  for (const auto& [value, slot] : inputs) {
    if (const Device home = home_of(slots[slot]); !home.is_cpu()) return home;
  }
  return {};
}

bool CapturedGraph::may_stay_on_device(const Recipe& recipe, Recipe::Item array) const {
  // The executor wraps the results of a single op itself.
  return scopes.empty() || recipe.is_only_in_tensors(array);
}

Device CapturedGraph::fetch_residents(const Slots& slots) const {
  for (const auto& [value, slot] : inputs) {
    (std::ranges::count(written_inputs, value) > 0 ? fetch_for_writing : fetch_for_reading)(slots[slot]);
  }
  return home_of_results(slots);
}

void CapturedGraph::note_residents_written(const Slots& slots) const {
  for (const auto& [value, slot] : inputs) {
    if (std::ranges::count(written_inputs, value) > 0) note_host_has_written(slots[slot]);
  }
}

void CapturedGraph::send_tensors_home(const Recipe& recipe, const Slots& slots, Device home) {
  for (Recipe::Item item = 0; item < recipe.steps.size(); ++item) {
    if (recipe.steps[item].kind != Recipe::Step::Kind::array || !recipe.is_only_in_tensors(item)) continue;
    make_resident(slots[slots.size() - recipe.steps.size() + item], home);
  }
}

CapturedGraph::Outcome CapturedGraph::run_on_device(const Executable& executable, const Guards& guards,
                                                    Slots& slots, TaskTimes* times) const {
  const Schedule& schedule = executable.schedule();
  GraphCaller caller(guards, slots.call(), *this);
  std::list<std::pair<ValueId, Visitor>> visitors;
  std::vector<int64_t> counters(counted_calls.size());
  DeviceRun run(*executable.device_plan(), caller, times, counters.data());
  for (const ExtentInput& input : extent_inputs) {
    const int64_t extent = input.read(slots);
    run.bind_number(input.value, reinterpret_cast<const char*>(&extent));
  }
  for (const auto& [value, slot] : inputs) {
    Mirror* own = mirror_of(slots[slot]);
    if (schedule.buffers[value].is_passed_by_value) {
      fetch_for_reading(slots[slot]);
      run.bind_number(value, data_of(slots[slot]));
    } else if (own != nullptr && own->accelerator == &run.accelerator()) {
      run.bind_array(value, *own, data_of(slots[slot]));
    } else {
      const bool is_written = std::ranges::count(written_inputs, value) > 0;
      Visitor& visitor = visitors
                             .emplace_back(value, Visitor(run.accelerator(), slots[slot],
                                                          schedule.dtypes[value], is_written))
                             .second;
      run.bind_array(value, visitor.mirror, visitor.first_item);
    }
  }
  const ExitId exit = run.to_exit();
  for (auto& [value, visitor] : visitors) {
    if (run.has_written(value)) visitor.bring_back(caller);
  }

  Outcome outcome{.exit = &exits[exit], .counters = std::move(counters)};
  for (const HostStep& step : run.host_steps()) {
    const Site& site = graph->sites[step.site];
    outcome.host_steps.push_back(
        {scopes.empty() ? "" : to_utf8(scopes[site.scope].file), site.line,
         site.name.empty() ? step.reason : Reason(Why::in_op, site.name, step.reason)});
  }
  const Recipe& recipe = *outcome.exit->recipe;
  for (const ValueId value : schedule.exits[exit]) {
    if (schedule.buffers[value].fits_register) run.fetch(value);
  }
  for (const Recipe::Step& step : recipe.steps) {
    const bool is_item = step.kind == Recipe::Step::Kind::scalar || step.kind == Recipe::Step::Kind::number ||
                         step.kind == Recipe::Step::Kind::origin;
    if (is_item) run.fetch(graph->values[step.index].root);
  }
  const Device home = home_of_results(slots);
  const Recipe::ArrayMaker make_array = [&](Recipe::Item item) {
    const ValueId root = recipe.steps[item].index;
    py::object array = owned(new_array(graph->values[root], run.memory()));
    Mirror mirror = run.take(root, PyArray_BYTES(as_array(array)), PyArray_NBYTES(as_array(array)));
    const bool stays = !home.is_cpu() && may_stay_on_device(recipe, item);
    if (stays && home == run.accelerator().device()) {
      make_resident(array, std::move(mirror));
      return array;
    }
    mirror.bring_to_host(caller);
    if (stays) make_resident(array, home);
    return array;
  };
  outcome.result = recipe.follow(*graph, run.memory(), slots, slots.size(), outcome.frames, &make_array);
  return outcome;
}

}  // namespace jitscope::python
