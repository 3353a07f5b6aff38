#include "engine/python/bytecode/borrowed_frame.h"

#include <algorithm>

#include "engine/python/bytecode/cursor.h"

namespace jitscope::python {
namespace {

void write_state(RunningFrame frame, const LiveFrame& copy) {
  frame.set_locals(copy.locals);
  frame.set_stack(copy.stack);
}

/// It is never destroyed, since the interpreter is gone by then.
py::handle placeholder() {
  static const py::handle object = py::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type))().release();
  return object;
}

}  // namespace

LiveFrame copy_frame(RunningFrame frame, std::shared_ptr<Code> code, int instruction) {
  return {std::move(code), instruction, py::reinterpret_borrow<py::object>(frame.function()), frame.locals(),
          frame.stack()};
}

void hand_back(RunningFrame frame, const LiveFrame& copy) {
  write_state(frame, copy);
  frame.go_to((*copy.code)[copy.instruction].first_unit);
}

bool hand_back_raising(RunningFrame frame, const LiveFrame& copy) {
  write_state(frame, copy);
  frame.go_to((*copy.code)[copy.instruction].natives.back().unit);
  const HandledRange* handler = copy.code->bytecode.handler_of(copy.instruction);
  if (handler != nullptr) frame.enter_handler(*handler);
  return handler != nullptr;
}

void replace_cursors(RunningFrame frame) {
  const std::vector<py::object> stack = frame.stack();
  for (size_t position = 0; position < stack.size(); ++position) {
    const py::object& item = stack[position];
    if (item && is_cursor(item.ptr())) frame.set_stack_item(position, without_cursor(item));
  }
}

void load_names(LiveFrame& copy, int64_t countdown) {
  PyObject* globals = PyFunction_GET_GLOBALS(copy.function.ptr());
  drop_names(copy);
  for (const py::handle name : copy.code->taken_loop()->names) {
    copy.locals.push_back(py::reinterpret_borrow<py::object>(PyDict_GetItem(globals, name.ptr())));
  }
  copy.locals.push_back(py::int_(countdown));
}

int64_t store_names(const LiveFrame& before, LiveFrame& after) {
  const TakenLoop& loop = *after.code->taken_loop();
  PyObject* globals = PyFunction_GET_GLOBALS(after.function.ptr());
  for (size_t local = loop.first_name; local < loop.countdown(); ++local) {
    PyObject* name = loop.names[local - loop.first_name].ptr();
    // What another thread has assigned meanwhile counts as the later.
    const bool stays = after.locals[local].is(before.locals[local]) ||
                       PyDict_GetItem(globals, name) != before.locals[local].ptr();
    if (!stays && PyDict_SetItem(globals, name, after.locals[local].ptr()) < 0) throw py::error_already_set();
  }
  const auto left = after.locals[loop.countdown()].cast<int64_t>();
  drop_names(after);
  return left;
}

void fill_dead_locals(LiveFrame& copy) {
  for (size_t local = 0; local < copy.code->bytecode.locals; ++local) {
    if (!copy.locals[local] && !copy.code->is_live(copy.instruction, local)) {
      copy.locals[local] = py::reinterpret_borrow<py::object>(placeholder());
    }
  }
}

void drop_names(LiveFrame& copy) {
  copy.locals.resize(copy.code->bytecode.locals);
  for (py::object& local : copy.locals) {
    if (local.is(placeholder())) local = {};
  }
}

}  // namespace jitscope::python
