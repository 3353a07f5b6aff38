#include "engine/python/dispatch/array_probe.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/api/jit_object.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/cursor.h"

namespace jitscope::python {
namespace {

constexpr size_t most_objects = 200;
constexpr int most_attribute_reads = 2000;
constexpr Py_ssize_t items_per_container = 16;

bool is_from_numpy(PyObject* object) {
  if (std::string_view(Py_TYPE(object)->tp_name).starts_with("numpy.random.")) return true;
  if (Py_IS_TYPE(object, &PyUFunc_Type) || is_array_function(object)) return true;
  PyObject* module = nullptr;
  if (PyCFunction_Check(object)) module = reinterpret_cast<PyCFunctionObject*>(object)->m_module;
  if (is_python_function(object)) module = reinterpret_cast<PyFunctionObject*>(object)->func_module;
  return module != nullptr && PyUnicode_Check(module) && to_utf8(module).starts_with("numpy");
}

/// Breadth first, so that the budget goes to what is closest to the call.
class Search {
 public:
  void add(PyObject* object) {
    if (object == nullptr || pending_.size() == most_objects) return;
    if (object == Py_None || PyLong_Check(object) || PyFloat_Check(object) || PyUnicode_Check(object)) return;
    const auto is_it = [&](const py::object& seen) { return seen.ptr() == object; };
    if (std::ranges::none_of(pending_, is_it)) pending_.push_back(py::reinterpret_borrow<py::object>(object));
  }

  void add_name(PyObject* name) { names_.push_back(name); }

  /// The names that the code uses, and whatever it can reach without its arguments.
  void add_function(PyObject* object) {
    const auto* function = reinterpret_cast<PyFunctionObject*>(object);
    const size_t first_name = names_.size();
    add_names(function->func_code);
    for (size_t position = first_name; position < names_.size(); ++position) {
      add(PyDict_GetItem(function->func_globals, names_[position]));
    }
    add(function->func_defaults);
    add(function->func_kwdefaults);
    for (Py_ssize_t index = 0;
         function->func_closure != nullptr && index < PyTuple_GET_SIZE(function->func_closure); ++index) {
      add(PyCell_GET(PyTuple_GET_ITEM(function->func_closure, index)));
    }
  }

  Evidence run() {
    if (!is_numpy_imported()) return Evidence::none;
    numpy();
    Evidence found = Evidence::none;
    // By index, because looking inside one object adds more.
    for (size_t next = 0; next != pending_.size();) {
      PyObject* object = pending_[next++].ptr();
      if (PyArray_Check(object) || is_tensor(object) || is_from_scipy(object)) return Evidence::array;
      if (is_from_numpy(object)) {
        found = Evidence::numpy;
      } else {
        look_inside(object);
      }
    }
    return found;
  }

  [[nodiscard]] bool names_numpy() const {
    return std::ranges::any_of(
        names_, [](PyObject* name) { return PyUnicode_CompareWithASCIIString(name, "numpy") == 0; });
  }

 private:
  void add_names(PyObject* object) {
    const auto* code = reinterpret_cast<PyCodeObject*>(object);
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(code->co_names); ++index) {
      names_.push_back(PyTuple_GET_ITEM(code->co_names, index));
    }
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(code->co_consts); ++index) {
      PyObject* constant = PyTuple_GET_ITEM(code->co_consts, index);
      if (PyCode_Check(constant)) add_names(constant);
      if (PyUnicode_CheckExact(constant) && keys_.size() < most_objects) keys_.push_back(constant);
    }
  }

  void look_inside(PyObject* object) {
    if (PyList_Check(object) || PyTuple_Check(object)) {
      for (Py_ssize_t index = 0; index < std::min(Py_SIZE(object), items_per_container); ++index) {
        add(PySequence_Fast_GET_ITEM(object, index));
      }
    } else if (PyDict_Check(object)) {
      for (PyObject* key : keys_) add(PyDict_GetItem(object, key));
      PyObject* value = nullptr;
      for (Py_ssize_t cursor = 0, seen = 0;
           seen < items_per_container && PyDict_Next(object, &cursor, nullptr, &value) != 0; ++seen) {
        add(value);
      }
    } else if (is_jit_function(object)) {
      add(wrapped_by(object));
    } else if (PyMethod_Check(object)) {
      add(PyMethod_GET_FUNCTION(object));
    } else if (is_python_function(object)) {
      if (names_.size() < most_objects) add_function(object);
    } else if (attribute_reads_ < most_attribute_reads) {
      attribute_reads_ += static_cast<int>(names_.size());
      for (PyObject* name : names_) {
        add(py::reinterpret_steal<py::object>(read_plain_attribute(object, name)).ptr());
      }
    }
  }

  std::vector<py::object> pending_;
  /// Kept alive by the functions in `pending_`, and by the one that is being called.
  std::vector<PyObject*> names_;
  std::vector<PyObject*> keys_;
  int attribute_reads_ = 0;
};

}  // namespace

Evidence glance_at_arguments(const VectorCall& call) {
  // By name, so that NumPy need not be loaded.
  const auto is_array = [](PyObject* argument) {
    return is_tensor(argument) || std::string_view(Py_TYPE(argument)->tp_name) == "numpy.ndarray";
  };
  return std::ranges::any_of(std::span(call.arguments, call.size()), is_array) ? Evidence::array
                                                                               : Evidence::none;
}

Evidence search_call(const VectorCall& call) {
  Search search;
  for (size_t position = 0; position < call.size(); ++position) search.add(call.arguments[position]);
  search.add_function(call.callable);
  return std::max(search.run(), search.names_numpy() ? Evidence::numpy : Evidence::none);
}

Evidence search_loop(const Code& code, RunningFrame frame) {
  const std::vector<py::object> locals = frame.locals();
  Search search;
  for (int each = code.taken_loop()->head; each <= code.taken_loop()->end; ++each) {
    const BytecodeInstruction& step = code[each];
    if (step.opcode == Opcode::load_attribute) search.add_name(step.object.ptr());
    if (step.opcode == Opcode::load_global) search.add(PyDict_GetItem(frame.globals(), step.object.ptr()));
    if (step.opcode != Opcode::load_local && step.opcode != Opcode::load_from_cell) continue;
    PyObject* local = locals[step.argument].ptr();
    search.add(local != nullptr && PyCell_Check(local) ? PyCell_GET(local) : local);
  }
  // Nothing else may show of the array that a `for` runs over.
  const bool is_over_an_array = code.taken_loop()->body &&
                                Py_IS_TYPE(frame.loop_iterator(), &PySeqIter_Type) &&
                                cursor_like(frame.loop_iterator());
  return is_over_an_array ? Evidence::array : search.run();
}

Evidence search_result(PyObject* result) {
  Search search;
  search.add(result);
  return search.run() == Evidence::array ? Evidence::array : Evidence::none;
}

}  // namespace jitscope::python
