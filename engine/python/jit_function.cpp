#include "engine/python/jit_function.h"

#include <array>
#include <cstddef>

#include "engine/python/adoption.h"
#include "engine/python/dispatcher.h"

namespace jitscope::python {
namespace {

/// Written against the C API, because a call through vectorcall costs a fraction of one through pybind11.
struct JitFunction {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject* wrapped;
  PyObject* dict;
  PyObject* weak_references;
  Dispatcher* dispatcher;
  /// The owner of the dispatcher, or null for this. It refers to nothing of the program, so it is in no
  /// cycle.
  PyObject* lender;
};

JitFunction& self_of(PyObject* object) { return *reinterpret_cast<JitFunction*>(object); }

PyObject* call(PyObject* object, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names) {
  const JitFunction& self = self_of(object);
  if (self.wrapped == nullptr) {
    return PyErr_Format(PyExc_ReferenceError, "the jitted function has been collected");
  }
  return self.dispatcher->call(PyObject_Vectorcall, self.wrapped, arguments, nargsf, keyword_names);
}

int traverse(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(self_of(object).wrapped);
  Py_VISIT(self_of(object).dict);
  return 0;
}

int clear(PyObject* object) {
  Py_CLEAR(self_of(object).wrapped);
  Py_CLEAR(self_of(object).dict);
  return 0;
}

void deallocate(PyObject* object) {
  PyObject_GC_UnTrack(object);
  if (self_of(object).weak_references != nullptr) PyObject_ClearWeakRefs(object);
  clear(object);
  if (self_of(object).lender == nullptr) delete self_of(object).dispatcher;
  Py_XDECREF(self_of(object).lender);
  Py_TYPE(object)->tp_free(object);
}

PyObject* bind(PyObject* object, PyObject* instance, PyObject* /*owner*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(object) : PyMethod_New(object, instance);
}

/// Whatever else a function has, such as `__code__` and `__defaults__`, comes from the wrapped one.
PyObject* get_attribute(PyObject* object, PyObject* name) {
  PyObject* found = PyObject_GenericGetAttr(object, name);
  if (found != nullptr || self_of(object).wrapped == nullptr ||
      PyErr_ExceptionMatches(PyExc_AttributeError) == 0) {
    return found;
  }
  PyErr_Clear();
  return PyObject_GetAttr(self_of(object).wrapped, name);
}

PyObject* represent(PyObject* object) {
  return PyUnicode_FromFormat("<jitted %R>",
                              self_of(object).wrapped == nullptr ? Py_None : self_of(object).wrapped);
}

/// The package decides how to pickle, so that what is stored names only its public functions.
PyObject* reduce(PyObject* object, PyObject* /*unused*/) {
  try {
    return py::module_::import("jitscope._jit").attr("reduce_jitted")(py::handle(object)).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

FunctionInfo describe_function(py::handle function) {
  const auto text = [&](const char* name, const char* otherwise) {
    const py::object value = py::getattr(function, name, py::none());
    return PyUnicode_Check(value.ptr()) ? to_utf8(value) : otherwise;
  };
  FunctionInfo info{text("__qualname__", Py_TYPE(function.ptr())->tp_name), text("__module__", "")};
  const py::object code = py::getattr(function, "__code__", py::none());
  if (PyCode_Check(code.ptr())) {
    info.file = to_utf8(code.attr("co_filename"));
    info.line = code.attr("co_firstlineno").cast<int>();
  }
  return info;
}

PyTypeObject describe_jit_type() {
  static std::array<PyMethodDef, 2> methods{{{"__reduce__", reduce, METH_NOARGS, nullptr}, {}}};
  static std::array<PyGetSetDef, 2> properties{
      {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}, {}}};
  PyTypeObject type{PyVarObject_HEAD_INIT(nullptr, 0)};
  type.tp_name = "jitscope.JitFunction";
  type.tp_basicsize = sizeof(JitFunction);
  type.tp_flags =
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
  type.tp_vectorcall_offset = offsetof(JitFunction, vectorcall);
  type.tp_dictoffset = offsetof(JitFunction, dict);
  type.tp_weaklistoffset = offsetof(JitFunction, weak_references);
  type.tp_call = PyVectorcall_Call;
  type.tp_dealloc = deallocate;
  type.tp_traverse = traverse;
  type.tp_clear = clear;
  type.tp_descr_get = bind;
  type.tp_getattro = get_attribute;
  type.tp_repr = represent;
  type.tp_methods = methods.data();
  type.tp_getset = properties.data();
  return type;
}

}  // namespace

PyTypeObject* jit_function_type() {
  static PyTypeObject type = describe_jit_type();
  return &type;
}

PyObject* new_jit_function(PyObject* callable, std::vector<Assignment> own_settings) {
  if (PyType_Ready(jit_function_type()) < 0) return nullptr;
  check_runnable(own_settings);
  // The decorator takes over from a recording, or each call would count twice.
  release_adopted(callable);
  auto dispatcher =
      std::make_unique<Dispatcher>(callable, describe_function(callable), std::move(own_settings));
  PyObject* object = PyType_GenericAlloc(jit_function_type(), 0);
  if (object == nullptr) return nullptr;
  JitFunction& self = self_of(object);
  self.vectorcall = call;
  self.wrapped = Py_NewRef(callable);
  self.dispatcher = dispatcher.release();
  return object;
}

PyObject* new_jit_function_like(PyObject* lender, PyObject* function) {
  if (!is_jit_function(lender) || !is_python_function(function)) {
    return PyErr_Format(PyExc_TypeError, "expected a jitted function and a plain one");
  }
  release_adopted(function);
  PyObject* object = PyType_GenericAlloc(jit_function_type(), 0);
  if (object == nullptr) return nullptr;
  JitFunction& self = self_of(object);
  self.vectorcall = call;
  self.wrapped = Py_NewRef(function);
  self.dispatcher = self_of(lender).dispatcher;
  self.lender = Py_NewRef(lender);
  return object;
}

PyObject* wrapped_by(PyObject* jit_function) { return self_of(jit_function).wrapped; }

Dispatcher* dispatcher_of_jitted(PyObject* jit_function) { return self_of(jit_function).dispatcher; }

}  // namespace jitscope::python
