#include "engine/python/captured.h"

#include <array>
#include <new>

#include "engine/python/float_errors.h"
#include "engine/python/guard_text.h"
#include "engine/python/without_gil.h"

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

}  // namespace

std::string Guards::explain_failure(uint32_t guard, const Slots& slots) const {
  const std::string now = describe_fact(checks[guard], !checks[guard].expected, slots, labels);
  const GuardNote& note = notes[guard];
  return note.subject + ": " + note.fact + " → " + (now == note.fact ? "another one" : now);
}

std::string Guards::signature() const {
  std::string text;
  for (size_t position = 0; position < checks.size(); ++position) {
    const Guard::Kind kind = checks[position].kind;
    const bool is_number = kind == Guard::Kind::has_type &&
                           (notes[position].fact == "a float" || notes[position].fact == "an int");
    const bool is_computed = notes[position].subject.ends_with(')');
    if (kind != Guard::Kind::is_array && (is_computed || (kind != Guard::Kind::equals && !is_number))) {
      continue;
    }
    text += (text.empty() ? "" : ", ") + notes[position].subject + ": " + notes[position].fact;
  }
  return text;
}

CapturedGraph::Outcome CapturedGraph::run(const Executable& executable, Slots& slots, int threads) const {
  const ErrorState state = can_warn ? ErrorState::current() : ErrorState{};
  if (state.needs_op_by_op) return {.declined = error_state_interrupts};
  if (writes_inputs && state.warned != 0 && can_warnings_interrupt()) return {.declined = warnings_interrupt};

  std::array<char*, 128> few;
  std::vector<char*> many(executable.buffer_count() > few.size() ? executable.buffer_count() : 0);
  char** const buffers = many.empty() ? few.data() : many.data();
  char** next = buffers;
  for (const Slot input : inputs) *next++ = data_of(slots[input]);
  for (const ArraySpec& output : outputs) {
    PyObject* array = new_array(output);
    if (array == nullptr) {
      PyErr_Clear();
      return {.declined = out_of_memory};
    }
    slots.append(array);
    *next++ = data_of(array);
  }

  SiteErrors errors;
  try {
    std::optional<WithoutGil> released;
    if (executable.is_long_running()) released.emplace();
    errors = executable.run(buffers, {threads, state.warned});
  } catch (const std::bad_alloc&) {
    return {.declined = out_of_memory};
  }
  // Such a graph has changed nothing that the program can see, so its work can still be thrown away.
  if (!errors.empty() && !writes_inputs && can_warnings_interrupt()) return {.declined = warnings_interrupt};
  for (const auto& [id, flags] : errors) {
    const Site& site = graph->sites[id];
    if (site.name.empty()) continue;  // NumPy does not check this op.
    warn_of_float_errors(flags, site.name, scopes[site.scope].file, site.line,
                         slots[scopes[site.scope].function]);
  }
  return {.result = epilogue.run(slots)};
}

}  // namespace jitscope::python
