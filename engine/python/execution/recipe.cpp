#include "engine/python/execution/recipe.h"

#include <algorithm>
#include <cstring>

#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/cursor.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/execution/new_array.h"

namespace jitscope::python {
namespace {

using Step = Recipe::Step;
using StepKind = Step::Kind;

/// Appends each step's object to the slots.
struct Maker {
  const Graph& graph;
  char* const* memory;
  Slots& slots;
  Slot first_output;
  Slot first_item;

  PyObject* operator[](Recipe::Item item) const {
    return item == Recipe::nothing ? nullptr : slots[first_item + item];
  }

  template <class Sequence>
  [[nodiscard]] Sequence operands_of(const Step& step) const {
    Sequence items(step.operands.size());
    for (size_t position = 0; position < step.operands.size(); ++position) {
      PySequence_Fast_ITEMS(items.ptr())[position] = Py_NewRef((*this)[step.operands[position]]);
    }
    return items;
  }

  [[nodiscard]] py::object array(ValueId root) const {
    if (const auto output = std::ranges::find(graph.outputs, root); output != graph.outputs.end()) {
      return py::reinterpret_borrow<py::object>(
          slots[first_output + static_cast<Slot>(output - graph.outputs.begin())]);
    }
    py::object copy = owned(new_array(graph.values[root], memory));
    if (const size_t bytes = PyArray_NBYTES(as_array(copy)); bytes > 0) {
      std::memcpy(PyArray_DATA(as_array(copy)), memory[root], bytes);
    }
    return copy;
  }

  [[nodiscard]] py::object dict(const Step& step) const {
    py::dict made;
    for (size_t position = 0; position < step.operands.size(); ++position) {
      made[PyTuple_GET_ITEM(step.object.ptr(), position)] = py::handle((*this)[step.operands[position]]);
    }
    return made;
  }

  [[nodiscard]] py::object function(const Step& step) const {
    const auto parts = operands_of<py::tuple>(step);
    py::object made = owned(PyFunction_New(step.object.ptr(), PyFunction_GET_GLOBALS(parts[0].ptr())));
    if (py::len(parts[1]) > 0) made.attr("__defaults__") = parts[1];
    if (py::len(parts[2]) > 0) made.attr("__kwdefaults__") = parts[2];
    if (py::len(parts[3]) > 0) PyFunction_SetClosure(made.ptr(), parts[3].ptr());
    const py::object annotations = parts[4];
    // Alternating names and values, which a function keeps as they are; or from 3.14 a function that gives
    // them.
    if (PyTuple_CheckExact(annotations.ptr())) {
      reinterpret_cast<PyFunctionObject*>(made.ptr())->func_annotations = Py_NewRef(annotations.ptr());
    } else if (!annotations.is_none()) {
      made.attr("__annotate__") = annotations;
    }
    return made;
  }

  static py::object instance(PyObject* type, PyObject* attributes) {
    py::object made = blank_instance(type);
    for (const auto& [name, value] : py::reinterpret_borrow<py::dict>(attributes)) {
      py::setattr(made, name, value);
    }
    return made;
  }

  [[nodiscard]] py::object make(const Step& step) const {
    const auto operand = [&](size_t position) { return (*this)[step.operands[position]]; };
    switch (step.kind) {
      case StepKind::slot: return py::reinterpret_borrow<py::object>(slots[step.index]);
      case StepKind::constant: return step.object;
      case StepKind::array: return array(step.index);
      case StepKind::view: return owned(new_view(graph.values[step.index], memory, operand(0)));
      case StepKind::scalar:
      case StepKind::number:
        return new_scalar(graph.values[step.index], memory, step.kind == StepKind::number);
      case StepKind::origin: {
        const auto slot = static_cast<Slot>(Size::symbol(step.index).evaluate(memory));
        return py::reinterpret_borrow<py::object>(slot == 0 ? operand(0) : slots[slot]);
      }
      case StepKind::tensor: return new_tensor(operand(0));
      case StepKind::call:
        return owned(PyObject_Call(step.object.ptr(), operands_of<py::tuple>(step).ptr(), nullptr));
      case StepKind::tuple: return operands_of<py::tuple>(step);
      case StepKind::list: return operands_of<py::list>(step);
      case StepKind::dict: return dict(step);
      case StepKind::set: return set_of(step.object);
      case StepKind::cell: return owned(PyCell_New(nullptr));
      case StepKind::function: return function(step);
      case StepKind::instance: return instance(operand(0), operand(1));
      case StepKind::context: return blank_instance(operand(0));
      case StepKind::method: return owned(PyMethod_New(operand(0), operand(1)));
      case StepKind::attribute: return owned(PyObject_GetAttr(operand(0), step.object.ptr()));
      case StepKind::cursor:
        return new_cursor(static_cast<IteratorKind>(step.index), operands_of<py::list>(step));
      case StepKind::iterator: break;
    }
    return new_builtin_iterator(static_cast<IteratorKind>(step.index), operands_of<py::list>(step));
  }

  [[nodiscard]] std::vector<py::object> all(const std::vector<Recipe::Item>& items) const {
    std::vector<py::object> objects;
    objects.reserve(items.size() + 1);
    for (const Recipe::Item item : items) {
      objects.push_back(py::reinterpret_borrow<py::object>((*this)[item]));
    }
    return objects;
  }
};

}  // namespace

py::object blank_instance(PyObject* type) {
  return owned(PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(type), py::tuple().ptr(), nullptr));
}

py::object set_of(py::handle additions) {
  py::set made;
  for (const py::handle added : additions) made.attr("update")(added);
  return made;
}

bool Recipe::is_only_in_tensors(Item item) const {
  const auto has_it = [&](const std::vector<Item>& items) { return std::ranges::count(items, item) > 0; };
  for (Item user = item + 1; user < steps.size(); ++user) {
    if (!has_it(steps[user].operands) || steps[user].kind == StepKind::tensor) continue;
    if (steps[user].kind != StepKind::view || !is_only_in_tensors(user)) return false;
  }
  return result != item && std::ranges::count(stores, item, &AttributeStore::value) == 0 &&
         std::ranges::none_of(
             frames, [&](const Frame& frame) { return has_it(frame.locals) || has_it(frame.stack); });
}

py::object Recipe::follow(const Graph& graph, char* const* memory, Slots& slots, Slot first_output,
                          LiveFrames& left, const ArrayMaker* make_array) const {
  const Maker maker{graph, memory, slots, first_output, slots.size()};
  const bool is_one_array = steps.size() == 1 && result == 0 && steps[0].kind == StepKind::array;
  if (is_one_array && stores.empty() && frames.empty()) {
    return make_array == nullptr ? maker.array(steps[0].index) : (*make_array)(0);
  }
  for (Item item = 0; item < steps.size(); ++item) {
    const bool is_made_elsewhere = make_array != nullptr && steps[item].kind == StepKind::array;
    slots.append((is_made_elsewhere ? (*make_array)(item) : maker.make(steps[item])).release().ptr());
  }
  for (const AttributeStore& store : stores) {
    const auto assign = store.is_item ? PyObject_SetItem : PyObject_SetAttr;
    if (assign(maker[store.owner], store.name.ptr(), maker[store.value]) < 0) throw py::error_already_set();
  }
  // This runs Python code, so other threads get in, and must find the assignments made.
  for (Item item = 0; item < steps.size(); ++item) {
    if (steps[item].kind != StepKind::context) continue;
    const DeferredSignals deferred;
    const py::handle manager = maker[item];
    manager.attr("__init__")(**steps[item].object);
    if (steps[item].index == 1) manager.attr("__enter__")();
  }
  for (const Frame& frame : frames) {
    left.push_back({frame.code, frame.instruction, py::reinterpret_borrow<py::object>(maker[frame.function]),
                    maker.all(frame.locals), maker.all(frame.stack)});
  }
  return py::reinterpret_borrow<py::object>(maker[result]);
}

}  // namespace jitscope::python
