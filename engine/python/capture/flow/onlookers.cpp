#include "engine/python/capture/flow/onlookers.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "engine/python/api/tensor.h"

namespace jitscope::python {
namespace {

/// Neither these, nor their submodules, look at a frame or call the program back, but for the names below.
constexpr auto incurious_modules =
    std::to_array<std::string_view>({"builtins", "cmath", "math", "numpy", "time"});
constexpr auto curious_names = std::to_array<std::string_view>(
    {"bmat", "r_", "c_", "breakpoint", "dir", "eval", "exec", "locals", "vars"});

bool is_in_incurious_module(std::string_view name) {
  return std::ranges::count(incurious_modules, name.substr(0, name.find('.'))) > 0 &&
         std::ranges::count(curious_names, name.substr(name.rfind('.') + 1)) == 0;
}

/// Whether no use of it runs code that could look at a frame.
bool is_incurious(PyObject* object, int depth = 0) {
  constexpr int deepest = 3;
  constexpr Py_ssize_t items_looked_at = 16;
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
    PyObject** items = PySequence_Fast_ITEMS(object);
    return depth < deepest && std::all_of(
                                  items, items + std::min(Py_SIZE(object), items_looked_at),
                                  [&](PyObject* item) { return is_incurious(item, depth + 1); });
  }
  if (PyModule_CheckExact(object)) {
    PyObject* name = PyDict_GetItemString(PyModule_GetDict(object), "__name__");
    return name != nullptr && PyUnicode_CheckExact(name) && is_in_incurious_module(to_utf8(name));
  }
  if (const std::string name = library_name(object); !name.empty()) return is_in_incurious_module(name);
  if (PyCFunction_Check(object)) {
    return PyCFunction_GET_SELF(object) != nullptr && is_incurious(PyCFunction_GET_SELF(object), depth);
  }
  if (PyMethod_Check(object)) return is_incurious(PyMethod_GET_SELF(object), depth);
  return object == Py_None || PyArray_IsPythonScalar(object) || PyRange_Check(object) || is_cursor(object) ||
         is_tensor(object) || std::string_view(Py_TYPE(object)->tp_name).starts_with("numpy.");
}

bool is_curious(Tracer& tracer, Var variable) {
  if (variable->slot) return !is_incurious(tracer.object_of(variable).ptr());
  return std::holds_alternative<var::Function>(variable->state) ||
         std::holds_alternative<var::Listed>(variable->state);
}

bool names_anything_curious(const Tracer& tracer, const Frame& frame) {
  const auto& function = *reinterpret_cast<PyFunctionObject*>(tracer.slots()[frame.globals_owner]);
  return std::ranges::any_of(frame.code->reachable_from(frame.current), [&](int instruction) {
    const BytecodeInstruction& step = (*frame.code)[instruction];
    // What an import or a definition will give is not there to be looked at yet.
    if (step.opcode == Opcode::make_function || step.opcode == Opcode::enter_context ||
        step.opcode == Opcode::import_name || step.opcode == Opcode::unsupported) {
      return true;
    }
    if (step.opcode != Opcode::load_global && step.opcode != Opcode::load_attribute) return false;
    if (std::ranges::count(curious_names, to_utf8(step.object)) > 0) return true;
    PyObject* global = step.opcode == Opcode::load_global
                           ? PyDict_GetItem(function.func_globals, step.object.ptr())
                           : nullptr;
    return global != nullptr && !is_incurious(global);
  });
}

bool may_be_looked_at(Tracer& tracer, const Frame& frame) {
  Vars in_use = frame.stack;
  for (size_t local = 0; local < frame.locals.size(); ++local) {
    Var variable = frame.locals[local];
    if (variable == nullptr || !frame.code->is_live(frame.current, local)) continue;
    PyObject* object = variable->slot ? tracer.object_of(variable).ptr() : Py_None;
    if (!PyCell_Check(object)) {
      in_use.push_back(variable);
    } else if (PyCell_GET(object) != nullptr && !is_incurious(PyCell_GET(object))) {
      return true;
    }
  }
  const Path as_it_is_now;
  return names_anything_curious(tracer, frame) || std::ranges::any_of(in_use, [&](Var root) {
           return as_it_is_now.reaches(root, [&](Var each) { return is_curious(tracer, each); });
         });
}

}  // namespace

void note_onlookers(Tracer& tracer) {
  const std::vector<Frame>& frames = tracer.path.frames;
  if (std::ranges::none_of(frames, [&](const Frame& frame) { return may_be_looked_at(tracer, frame); })) {
    return;
  }
  tracer.dropped_locals.note_onlooker();
  for (const Frame& frame : frames) {
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      if (frame.locals[local] == nullptr) tracer.dropped_locals.note_missed({frame.code.get(), local});
    }
  }
}

}  // namespace jitscope::python
