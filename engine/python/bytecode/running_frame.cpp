// CPython's internal headers need settings of their own, so this is compiled by itself.

#define Py_BUILD_CORE_MODULE
#include "engine/python/bytecode/running_frame.h"

#if PY_MINOR_VERSION < 14
// The layout is the same with the compiler's own atomics, which C++ can read.
#undef HAVE_STD_ATOMIC
#include <internal/pycore_frame.h>
#else
#include <internal/pycore_interpframe_structs.h>
#endif

#include <bit>
#include <utility>

#include "engine/python/bytecode/recursion.h"
#include "engine/python/bytecode/version.h"

namespace jitscope::python {
namespace {

namespace py = pybind11;

_PyInterpreterFrame& raw(void* frame) { return *static_cast<_PyInterpreterFrame*>(frame); }

#if PY_MINOR_VERSION < 14

using Reference = PyObject*;

PyObject* object_of(Reference reference) { return reference; }
Reference new_reference(PyObject* object) { return Py_XNewRef(object); }
void release(Reference reference) { Py_XDECREF(reference); }
Reference reference_to_unit(int unit) { return py::int_(unit).release().ptr(); }

int slots_in_use(const _PyInterpreterFrame& frame) { return frame.stacktop; }
void use_slots(_PyInterpreterFrame& frame, int slots) { frame.stacktop = slots; }

#else

using Reference = _PyStackRef;

/// A null, or an object whose count the reference has no part in.
constexpr uintptr_t uncounted = 1;

/// A small number: a loop's index, or a handler's place, which never lies below a loop.
constexpr uintptr_t number = 3;

PyObject* object_of(Reference reference) {
  return (reference.bits & number) == number ? nullptr
                                             : std::bit_cast<PyObject*>(reference.bits & ~uncounted);
}

Reference new_reference(PyObject* object) {
  const bool is_counted = object != nullptr && !_Py_IsImmortal(object);
  return {std::bit_cast<uintptr_t>(Py_XNewRef(object)) | (is_counted ? 0 : uncounted)};
}

void release(Reference reference) {
  if ((reference.bits & uncounted) == 0) Py_DECREF(object_of(reference));
}

Reference reference_to_unit(int unit) { return {static_cast<uintptr_t>(unit) << 2 | number}; }

int slots_in_use(const _PyInterpreterFrame& frame) {
  return static_cast<int>(frame.stackpointer - frame.localsplus);
}

void use_slots(_PyInterpreterFrame& frame, int slots) { frame.stackpointer = frame.localsplus + slots; }

#endif

#if PY_MINOR_VERSION < 13
PyCodeObject& code_in(const _PyInterpreterFrame& frame) { return *frame.f_code; }
auto& instruction_in(_PyInterpreterFrame& frame) { return frame.prev_instr; }
auto& innermost_in(PyThreadState& thread) { return thread.cframe->current_frame; }
#else
PyCodeObject& code_in(const _PyInterpreterFrame& frame) {
  return *reinterpret_cast<PyCodeObject*>(object_of(frame.f_executable));
}
auto& instruction_in(_PyInterpreterFrame& frame) { return frame.instr_ptr; }
auto& innermost_in(PyThreadState& thread) { return thread.current_frame; }
#endif

_Py_CODEUNIT* first_instruction_in(const _PyInterpreterFrame& frame) {
  return reinterpret_cast<_Py_CODEUNIT*>(code_in(frame).co_code_adaptive);
}

void* first_with_code(_PyInterpreterFrame* frame) {
  while (frame != nullptr && frame->owner > FRAME_OWNED_BY_FRAME_OBJECT) frame = frame->previous;
  return frame;
}

std::vector<py::object> objects_between(const _PyInterpreterFrame& frame, int first, int end) {
  std::vector<py::object> objects;
  objects.reserve(end - first + 1);
  for (int slot = first; slot < end; ++slot) {
    objects.push_back(py::reinterpret_borrow<py::object>(object_of(frame.localsplus[slot])));
  }
  return objects;
}

/// An object's end may run any code, which must find the frame whole.
void pop_to(_PyInterpreterFrame& frame, int slots) {
  for (int used = slots_in_use(frame); used > slots; --used) {
    use_slots(frame, used - 1);
    release(frame.localsplus[used - 1]);
  }
}

void push(_PyInterpreterFrame& frame, Reference reference) {
  frame.localsplus[slots_in_use(frame)] = reference;
  use_slots(frame, slots_in_use(frame) + 1);
}

}  // namespace

RunningFrame RunningFrame::innermost(const PyThreadState& thread) {
  return RunningFrame(first_with_code(innermost_in(const_cast<PyThreadState&>(thread))));
}

RunningFrame RunningFrame::caller() const { return RunningFrame(first_with_code(raw(frame_).previous)); }

PyObject* RunningFrame::code() const { return reinterpret_cast<PyObject*>(&code_in(raw(frame_))); }

PyObject* RunningFrame::function() const {
#if PY_MINOR_VERSION == 11
  return reinterpret_cast<PyObject*>(raw(frame_).f_func);
#else
  return object_of(raw(frame_).f_funcobj);
#endif
}

PyObject* RunningFrame::globals() const { return raw(frame_).f_globals; }

int RunningFrame::unit() const {
  return static_cast<int>(instruction_in(raw(frame_)) - first_instruction_in(raw(frame_)));
}

bool RunningFrame::has_other_namespace() const {
  return (code_in(raw(frame_)).co_flags & CO_OPTIMIZED) == 0 && raw(frame_).f_locals != globals();
}

void RunningFrame::mark_innermost() { PyEval_GetFrame(); }

bool RunningFrame::is_marked() const { return raw(frame_).frame_obj != nullptr; }

std::vector<py::object> RunningFrame::locals() const {
  return objects_between(raw(frame_), 0, code_in(raw(frame_)).co_nlocalsplus);
}

std::vector<py::object> RunningFrame::stack() const {
  return objects_between(raw(frame_), code_in(raw(frame_)).co_nlocalsplus, slots_in_use(raw(frame_)));
}

std::vector<py::object> RunningFrame::stack_with_iterators(int depth) const {
  const int first = code_in(raw(frame_)).co_nlocalsplus;
  std::vector<py::object> items = objects_between(raw(frame_), first, first + depth);
#if PY_MINOR_VERSION >= 15
  for (int position = 1; position < depth; ++position) {
    const uintptr_t index = raw(frame_).localsplus[first + position].bits;
    if ((index & number) != number) continue;
    items[position - 1] = py::iter(items[position - 1]);
    items[position - 1].attr("__setstate__")(index >> 2);
  }
#endif
  return items;
}

void RunningFrame::make_iterators() const {
  if (loop_slots == 1) return;
  set_stack(stack_with_iterators(slots_in_use(raw(frame_)) - code_in(raw(frame_)).co_nlocalsplus));
}

PyObject* RunningFrame::loop_iterator() const {
  return object_of(raw(frame_).localsplus[slots_in_use(raw(frame_)) - loop_slots]);
}

void RunningFrame::set_locals(std::span<const py::object> locals) const {
  for (int local = 0; local < code_in(raw(frame_)).co_nlocalsplus; ++local) {
    release(std::exchange(raw(frame_).localsplus[local], new_reference(locals[local].ptr())));
  }
}

void RunningFrame::set_stack(std::span<const py::object> stack) const {
  pop_to(raw(frame_), code_in(raw(frame_)).co_nlocalsplus);
  for (const py::object& item : stack) push(raw(frame_), new_reference(item.ptr()));
}

void RunningFrame::set_stack_item(size_t position, py::handle item) const {
  Reference& slot = raw(frame_).localsplus[code_in(raw(frame_)).co_nlocalsplus + position];
  release(std::exchange(slot, new_reference(item.ptr())));
}

void RunningFrame::clear() const {
  set_stack({});
  for (int local = 0; local < code_in(raw(frame_)).co_nlocalsplus; ++local) {
    // Whoever holds the frame's object would read through a missing cell.
    const PyObject* object = object_of(raw(frame_).localsplus[local]);
    if (object == nullptr || PyCell_Check(object)) continue;
    release(std::exchange(raw(frame_).localsplus[local], new_reference(nullptr)));
  }
}

void RunningFrame::go_to(int unit) const {
  instruction_in(raw(frame_)) = first_instruction_in(raw(frame_)) + unit;
}

void RunningFrame::enter_handler(const HandledRange& handler) const {
  PyTraceBack_Here(PyEval_GetFrame());
  const py::error_already_set error;
  PyException_SetTraceback(error.value().ptr(), error.trace() ? error.trace().ptr() : Py_None);
  pop_to(raw(frame_), code_in(raw(frame_)).co_nlocalsplus + static_cast<int>(handler.depth()));
  if (handler.wants_place()) push(raw(frame_), reference_to_unit(unit()));
  push(raw(frame_), new_reference(error.value().ptr()));
  go_to(handler.target_unit);
}

HiddenFrame::HiddenFrame(RunningFrame frame) : frame_(frame) {
  PyThreadState& thread = *PyThreadState_Get();
  innermost_in(thread) = raw(frame.frame_).previous;
  ++python_levels_left(thread);
}

HiddenFrame::~HiddenFrame() {
  PyThreadState& thread = *PyThreadState_Get();
  innermost_in(thread) = &raw(frame_.frame_);
  --python_levels_left(thread);
}

}  // namespace jitscope::python
