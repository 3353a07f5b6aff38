#include "engine/python/execution/captured.h"

#include <algorithm>
#include <array>
#include <new>

#include "engine/python/api/residents.h"
#include "engine/python/execution/call_context.h"
#include "engine/python/execution/float_errors.h"
#include "engine/python/execution/new_array.h"
#include "engine/reasons/why.h"
#include "engine/runtime/outliner.h"
#include "engine/runtime/run.h"

namespace jitscope::python {
namespace {

/// Past this many, it pays to ask the filters whether they would show a repeat.
constexpr size_t many_warnings = 1000;

bool has_become_long(const Sizes& work, char* const* memory) {
  constexpr int64_t margin = 8;
  return do_other_threads_exist() && std::ranges::any_of(work, [&](const Size& each) {
           return each.evaluate(memory) > margin * long_work;
         });
}

}  // namespace

int64_t ExtentInput::read(const Slots& slots) const {
  if (kind == Kind::item) return PyLong_AsSsize_t(PyTuple_GET_ITEM(slots[array], axis));
  PyArrayObject* own = as_array(slots[array]);
  if (kind != Kind::gap) return PyArray_DIM(own, axis);
  return PyArray_STRIDE(own, axis) -
         (inner < 0 ? PyArray_ITEMSIZE(own) : PyArray_STRIDE(own, inner) * PyArray_DIM(own, inner));
}

Outline CapturedGraph::outline(const Guards& guards, const Executable* executable) const {
  GraphNames names;
  for (const auto& [value, slot] : inputs) names.inputs[value] = guards.labels[slot];
  for (const ExtentInput& input : extent_inputs) {
    names.inputs[input.value] = guards.labels[input.array] + ".shape[" + std::to_string(input.axis) + "]";
  }
  for (const Scope& scope : scopes) names.files.push_back(to_utf8(scope.file));
  return outline_of(*graph, names, executable);
}

CapturedGraph::Outcome CapturedGraph::run(const Executable& executable, const Guards& guards, Slots& slots,
                                          int threads, TaskTimes* times) const {
  const ErrorState state = can_warn ? ErrorState::current() : ErrorState{};
  if (state.needs_op_by_op) return {.declined = Why::error_state};
  if (state.has_other_buffer_size) return {.declined = Why::buffer_size};
  if (executable.device_plan() != nullptr) return run_on_device(executable, guards, slots, times);
  if (leaves_traces() && state.warned != 0 && can_warnings_interrupt()) {
    return {.declined = Why::warning_filter};
  }
  const Device home = residents_alive > 0 ? fetch_residents(slots) : Device{};
  GraphCaller interpreter(guards, slots.call(), *this);
  CallContext context(slots, interpreter);
  std::vector<int64_t> counters(counted_calls.size());
  Run run(executable, {threads, state.warned, times, &context, counters.data(), !do_other_threads_exist()},
          interpreter);
  // Copies, because another thread may give an array a new shape.
  std::array<int64_t, 16> few_extents;
  std::vector<int64_t> many_extents(extent_inputs.size() > few_extents.size() ? extent_inputs.size() : 0);
  int64_t* next_extent = many_extents.empty() ? few_extents.data() : many_extents.data();
  const Slot first_output = slots.size();
  ExitId exit = 0;
  bool has_started = false;
  try {
    run.allocate_arena();
    char** const memory = run.memory();
    for (const auto& [value, slot] : inputs) memory[value] = data_of(slots[slot]);
    for (const ExtentInput& input : extent_inputs) {
      *next_extent = input.read(slots);
      memory[input.value] = reinterpret_cast<char*>(next_extent++);
    }
    if (!work_taken_for_short.empty() && has_become_long(work_taken_for_short, memory)) {
      return {.declined = Why::threads_and_grown_arrays};
    }
    for (const ValueId output : graph->outputs) {
      PyObject* array = new_array(graph->values[output], memory);
      if (array == nullptr) throw std::bad_alloc();
      slots.append(array);
      memory[output] = data_of(array);
    }
    has_started = true;
    exit = run.to_exit();
    interpreter.step_back_in();
    if (!home.is_cpu()) note_residents_written(slots);
  } catch (const std::bad_alloc&) {
    interpreter.step_back_in();
    if (has_started && leaves_traces()) throw;
    PyErr_Clear();
    return {.declined = Why::out_of_memory};
  }
  // Such a graph has changed nothing that the program can see, so its work can still be thrown away.
  if (!run.errors().empty() && !leaves_traces() && can_warnings_interrupt()) {
    return {.declined = Why::warning_filter};
  }
  const bool skips_repeats = run.errors().size() > many_warnings && !are_warnings_repeated();
  for (const auto& [id, flags, is_repeat] : run.errors()) {
    if (is_repeat && skips_repeats) continue;
    const Site& site = graph->sites[id];
    if (scopes.empty()) {
      warn_of_float_errors(flags, site.name);
    } else {
      const Scope& scope = scopes[site.scope];
      warn_of_float_errors(flags, site.name, scope.file, site.line, slots[scope.function]);
    }
  }
  // A function of its own, so that the outcome is built where the caller has it.
  const auto leave = [&] {
    Outcome outcome{.exit = &exits[exit], .counters = std::move(counters)};
    outcome.result = outcome.exit->recipe->follow(*graph, run.memory(), slots, first_output, outcome.frames);
    if (!home.is_cpu()) send_tensors_home(*outcome.exit->recipe, slots, home);
    return outcome;
  };
  return leave();
}

}  // namespace jitscope::python
