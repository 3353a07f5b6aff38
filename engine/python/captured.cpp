#include "engine/python/captured.h"

#include <array>
#include <new>

#include "engine/python/float_errors.h"
#include "engine/python/new_array.h"
#include "engine/python/without_gil.h"
#include "engine/runtime/outliner.h"
#include "engine/runtime/run.h"

namespace jitscope::python {
namespace {

constexpr const char* error_state_interrupts = "np.errstate asks to raise, call, print or report underflow";
constexpr const char* warnings_interrupt =
    "a warning filter or handler could raise or run code between two ops";
constexpr const char* out_of_memory = "there is not enough memory for all of the graph's arrays at once";

char* data_of(PyObject* input) {
  // Every NumPy number keeps its value straight after the object header.
  return PyArray_CheckExact(input) ? PyArray_BYTES(as_array(input)) : reinterpret_cast<char*>(input + 1);
}

/// Holds the interpreter lock until the work turns out to be long.
class Interpreter final : public Caller {
 public:
  Interpreter(const Guards& guards, const VectorCall& call, bool keeps_the_lock)
      : guards_(guards), call_(call), keeps_the_lock_(keeps_the_lock) {}

  /// What a signal handler raised.
  py::object exception;

  void step_aside() override {
    if (!released_ && !keeps_the_lock_) released_ = std::make_unique<WithoutGil>();
  }
  void step_back_in() { released_.reset(); }

  /// A loop may be waiting for a flag that a handler or another thread sets, so the guards are tried again.
  bool wants_to_interrupt() override {
    if (keeps_the_lock_) return true;
    step_back_in();
    try {
      if (PyErr_CheckSignals() < 0) throw py::error_already_set();
      Slots slots(call_);
      if (first_failure(guards_.checks, slots)) return true;
    } catch (const py::error_already_set& error) {
      exception = error.value();
      return true;
    }
    step_aside();
    return false;
  }

 private:
  const Guards& guards_;
  const VectorCall& call_;
  bool keeps_the_lock_;
  std::unique_ptr<WithoutGil> released_;
};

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
  if (state.needs_op_by_op) return {.declined = error_state_interrupts};
  if (writes_inputs && state.warned != 0 && can_warnings_interrupt()) return {.declined = warnings_interrupt};
  Interpreter interpreter(guards, slots.call(), keeps_the_lock);
  Run run(executable, {threads, state.warned, times}, interpreter);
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
    for (const ValueId output : graph->outputs) {
      PyObject* array = new_array(graph->values[output], memory);
      if (array == nullptr) throw std::bad_alloc();
      slots.append(array);
      memory[output] = data_of(array);
    }
    has_started = true;
    exit = run.to_exit();
    interpreter.step_back_in();
  } catch (const std::bad_alloc&) {
    interpreter.step_back_in();
    if (has_started && writes_inputs) throw;
    PyErr_Clear();
    return {.declined = out_of_memory};
  }
  // Such a graph has changed nothing that the program can see, so its work can still be thrown away.
  if (!run.errors().empty() && !writes_inputs && !interpreter.exception && can_warnings_interrupt()) {
    return {.declined = warnings_interrupt};
  }
  for (const auto& [id, flags] : run.errors()) {
    const Site& site = graph->sites[id];
    if (scopes.empty()) {
      warn_of_float_errors(flags, site.name);
    } else {
      const Scope& scope = scopes[site.scope];
      warn_of_float_errors(flags, site.name, scope.file, site.line, slots[scope.function]);
    }
  }
  Outcome outcome{.exit = &exits[exit], .exception = std::move(interpreter.exception)};
  outcome.result = outcome.exit->recipe->follow(*graph, run.memory(), slots, first_output, outcome.frames);
  return outcome;
}

}  // namespace jitscope::python
