#include "engine/python/capture/flow/onlookers.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/hooked_code.h"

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

class Onlookers {
 public:
  explicit Onlookers(Tracer& tracer) : tracer_(tracer) {}

  bool may_be_looked_at(const Frame& frame);

 private:
  /// Whether no use of it runs code that could look at a frame.
  bool is_incurious(PyObject* object, int depth = 0);
  bool is_incurious_function(PyObject* function);
  bool is_curious(Var variable);
  bool names_anything_curious(PyObject* globals_owner, const Code& code, int from);

  Tracer& tracer_;
  std::map<PyObject*, bool> functions_;
};

bool Onlookers::is_incurious(PyObject* object, int depth) {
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
  if (PyFunction_Check(object)) return is_incurious_function(object);
  if (PyCFunction_Check(object)) {
    return PyCFunction_GET_SELF(object) != nullptr && is_incurious(PyCFunction_GET_SELF(object), depth);
  }
  if (PyMethod_Check(object)) return is_incurious(PyMethod_GET_SELF(object), depth);
  return object == Py_None || PyArray_IsPythonScalar(object) || PyRange_Check(object) || is_cursor(object) ||
         is_tensor(object) || std::string_view(Py_TYPE(object)->tp_name).starts_with("numpy.");
}

bool Onlookers::is_incurious_function(PyObject* function) {
  constexpr size_t most_functions = 8;
  // One that is being looked at counts as incurious meanwhile, since all its names will be judged.
  const auto [known, is_new] = functions_.try_emplace(function, true);
  if (!is_new) return known->second;
  const auto& own = *reinterpret_cast<PyFunctionObject*>(function);
  const auto& code = *reinterpret_cast<PyCodeObject*>(code_of(function));
  const bool is_simple = functions_.size() <= most_functions && own.func_closure == nullptr &&
                         own.func_kwdefaults == nullptr &&
                         (own.func_defaults == nullptr || is_incurious(own.func_defaults)) &&
                         (code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) == 0;
  return known->second =
             is_simple && !names_anything_curious(function, *tracer_.codes.of(code_of(function)), 0);
}

bool Onlookers::is_curious(Var variable) {
  if (variable->slot) return !is_incurious(tracer_.object_of(variable).ptr());
  return std::holds_alternative<var::Function>(variable->state) ||
         std::holds_alternative<var::Listed>(variable->state);
}

bool Onlookers::names_anything_curious(PyObject* globals_owner, const Code& code, int from) {
  const auto& function = *reinterpret_cast<PyFunctionObject*>(globals_owner);
  return std::ranges::any_of(code.reachable_from(from), [&](int instruction) {
    const BytecodeInstruction& step = code[instruction];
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

bool Onlookers::may_be_looked_at(const Frame& frame) {
  Vars in_use = frame.stack;
  for (size_t local = 0; local < frame.locals.size(); ++local) {
    Var variable = frame.locals[local];
    if (variable == nullptr || !frame.code->is_live(frame.current, local)) continue;
    PyObject* object = variable->slot ? tracer_.object_of(variable).ptr() : Py_None;
    if (!PyCell_Check(object)) {
      in_use.push_back(variable);
    } else if (PyCell_GET(object) != nullptr && !is_incurious(PyCell_GET(object))) {
      return true;
    }
  }
  const Path as_it_is_now;
  return names_anything_curious(tracer_.slots()[frame.globals_owner], *frame.code, frame.current) ||
         std::ranges::any_of(in_use, [&](Var root) {
           return as_it_is_now.reaches(root, [&](Var each) { return is_curious(each); });
         });
}

/// Before it raises again, or jumps back to the ordinary code.
bool has_handler_that_calls(const Frame& frame) {
  const Code& code = *frame.code;
  std::set<int> seen;
  for (std::vector<int> pending{code[frame.current].handler}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (next < 0 || !seen.insert(next).second || code[next].opcode == Opcode::jump) continue;
    if (code[next].opcode == Opcode::call || code[next].opcode == Opcode::call_unpacked) return true;
    std::ranges::copy(successors_of(code.bytecode, next), std::back_inserter(pending));
    pending.push_back(code[next].handler);
  }
  return false;
}

}  // namespace

void note_onlookers_in_handlers(Tracer& tracer) {
  if (std::ranges::any_of(tracer.path.frames, has_handler_that_calls)) note_onlookers(tracer);
}

void note_onlookers(Tracer& tracer) {
  const std::vector<Frame>& frames = tracer.path.frames;
  if (std::ranges::none_of(frames,
                           [&](const Frame& frame) { return Onlookers(tracer).may_be_looked_at(frame); })) {
    return;
  }
  tracer.dropped_locals.note_onlooker();
  for (const Frame& frame : frames) {
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      const auto* cell =
          frame.locals[local] == nullptr ? nullptr : std::get_if<var::Cell>(&frame.locals[local]->state);
      if (frame.locals[local] == nullptr || (cell != nullptr && cell->content == nullptr)) {
        tracer.dropped_locals.note_missed({frame.code.get(), local});
      }
    }
  }
}

}  // namespace jitscope::python
