#include "engine/python/dispatch/jit_function.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "engine/policy/settings_store.h"
#include "engine/python/api/imports.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {
namespace {

Dispatcher& dispatcher_in(const JitObject& self) { return *static_cast<Dispatcher*>(self.callee); }

/// What it shares with the wrapped function, from the first time that it stands in for it. Frames borrow from
/// these.
constexpr std::array shared_parts{&PyFunctionObject::func_globals, &PyFunctionObject::func_builtins,
                                  &PyFunctionObject::func_name,    &PyFunctionObject::func_qualname,
                                  &PyFunctionObject::func_code,    &PyFunctionObject::func_defaults,
                                  &PyFunctionObject::func_closure, &PyFunctionObject::func_kwdefaults,
                                  &PyFunctionObject::func_doc,     &PyFunctionObject::func_module};

/// Only a true function can call itself without the C stack, so for this call it becomes one.
[[gnu::noinline]] PyObject* call_as_function(PyObject* object, PyObject* const* arguments, size_t nargsf,
                                             PyObject* keyword_names) {
  JitObject& self = as_jit_object(object);
  if (CallStack::of_this_thread().is_about_to_overflow()) {
    return PyErr_Format(PyExc_RecursionError,
                        "maximum recursion depth exceeded in %s: the C stack is used up",
                        self.callee->info().name.c_str());
  }
  if (!PyFunction_Check(self.wrapped)) {
    return PyObject_Vectorcall(self.wrapped, arguments, nargsf, keyword_names);
  }
  const auto& wrapped = *reinterpret_cast<PyFunctionObject*>(self.wrapped);
  for (const auto part : shared_parts) Py_XSETREF(self.head.*part, Py_XNewRef(wrapped.*part));
  const vectorcallfunc own = std::exchange(self.head.vectorcall, wrapped.vectorcall);
  Py_SET_TYPE(object, &PyFunction_Type);
  PyObject* const result = wrapped.vectorcall(object, arguments, nargsf, keyword_names);
  Py_SET_TYPE(object, jit_function_type());
  self.head.vectorcall = own;
  self.head.func_version = 0;
  return result;
}

PyObject* call(PyObject* object, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names) {
  const JitObject& self = as_jit_object(object);
  if (self.wrapped == nullptr) {
    return PyErr_Format(PyExc_ReferenceError, "the jitted function has been collected");
  }
  if (CallStack::of_this_thread().is_deep()) {
    return call_as_function(object, arguments, nargsf, keyword_names);
  }
  return dispatcher_in(self).call(PyObject_Vectorcall, self.wrapped, arguments, nargsf, keyword_names);
}

int traverse(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(as_jit_object(object).wrapped);
  Py_VISIT(as_jit_object(object).head.func_dict);
  for (const auto part : shared_parts) Py_VISIT(as_jit_object(object).head.*part);
  return 0;
}

int clear(PyObject* object) {
  Py_CLEAR(as_jit_object(object).wrapped);
  Py_CLEAR(as_jit_object(object).head.func_dict);
  for (const auto part : shared_parts) Py_CLEAR(as_jit_object(object).head.*part);
  return 0;
}

void deallocate(PyObject* object) {
  PyObject_GC_UnTrack(object);
  if (as_jit_object(object).head.func_weakreflist != nullptr) PyObject_ClearWeakRefs(object);
  clear(object);
  if (as_jit_object(object).lender == nullptr) delete &dispatcher_in(as_jit_object(object));
  Py_XDECREF(as_jit_object(object).lender);
  Py_TYPE(object)->tp_free(object);
}

PyObject* bind(PyObject* object, PyObject* instance, PyObject* /*owner*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(object) : PyMethod_New(object, instance);
}

/// Whatever else a function has, such as `__code__` and `__defaults__`, comes from the wrapped one.
PyObject* get_attribute(PyObject* object, PyObject* name) {
  PyObject* found = PyObject_GenericGetAttr(object, name);
  if (found != nullptr || as_jit_object(object).wrapped == nullptr ||
      PyErr_ExceptionMatches(PyExc_AttributeError) == 0) {
    return found;
  }
  PyErr_Clear();
  return PyObject_GetAttr(as_jit_object(object).wrapped, name);
}

void look_for_autocast(Dispatcher& dispatcher, py::handle function) {
  const py::object found = import_module("jitscope._precision").attr("mentions_autocast")(function);
  dispatcher.unit().set_mentions_autocast(found.cast<bool>());
}

/// What decides a call belongs to the wrapped function.
int set_attribute(PyObject* object, PyObject* name, PyObject* value) {
  const auto is_name = [&](const char* text) { return PyUnicode_CompareWithASCIIString(name, text) == 0; };
  PyObject* const wrapped = as_jit_object(object).wrapped;
  const bool decides_calls =
      wrapped != nullptr && PyUnicode_Check(name) &&
      std::ranges::any_of(std::array{"__code__", "__defaults__", "__kwdefaults__"}, is_name);
  if (!decides_calls) return PyObject_GenericSetAttr(object, name, value);
  if (PyObject_SetAttr(wrapped, name, value) < 0) return -1;
  try {
    look_for_autocast(dispatcher_in(as_jit_object(object)), wrapped);
  } catch (py::error_already_set& error) {
    error.restore();
    return -1;
  }
  return 0;
}

/// A class makes class or static methods of these by itself, but only of true functions.
PyObject* bind_implicitly(PyObject* object, PyObject* arguments) {
  PyObject* owner = nullptr;
  PyObject* name = nullptr;
  if (PyArg_ParseTuple(arguments, "O!O", &PyType_Type, &owner, &name) == 0) return nullptr;
  const auto is_named = [&](const char* text) {
    return PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, text) == 0;
  };
  const bool is_static = is_named("__new__");
  if (!is_static && !is_named("__init_subclass__") && !is_named("__class_getitem__")) Py_RETURN_NONE;
  const auto method =
      py::reinterpret_steal<py::object>(is_static ? PyStaticMethod_New(object) : PyClassMethod_New(object));
  if (!method || PyType_Type.tp_setattro(owner, name, method.ptr()) < 0) return nullptr;
  Py_RETURN_NONE;
}

PyObject* represent(PyObject* object) {
  return PyUnicode_FromFormat(
      "<jitted %R>", as_jit_object(object).wrapped == nullptr ? Py_None : as_jit_object(object).wrapped);
}

/// The package decides how to pickle, so that what is stored names only its public functions.
PyObject* reduce(PyObject* object, PyObject* /*unused*/) {
  try {
    return import_module("jitscope._jit").attr("reduce_jitted")(py::handle(object)).release().ptr();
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
    info.file = file_of(code);
    info.line = code.attr("co_firstlineno").cast<int>();
  }
  return info;
}

/// Written against the C API, because a call through vectorcall costs a fraction of one through pybind11.
PyTypeObject describe_jit_type() {
  static std::array<PyMethodDef, 3> methods{{{"__reduce__", reduce, METH_NOARGS, nullptr},
                                             {"__set_name__", bind_implicitly, METH_VARARGS, nullptr},
                                             {}}};
  static std::array<PyGetSetDef, 2> properties{
      {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}, {}}};
  PyTypeObject type{PyVarObject_HEAD_INIT(nullptr, 0)};
  type.tp_name = "jitscope.JitFunction";
  type.tp_basicsize = sizeof(JitObject);
  type.tp_flags =
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
  type.tp_vectorcall_offset = offsetof(PyFunctionObject, vectorcall);
  type.tp_dictoffset = offsetof(PyFunctionObject, func_dict);
  type.tp_weaklistoffset = offsetof(PyFunctionObject, func_weakreflist);
  type.tp_call = PyVectorcall_Call;
  type.tp_dealloc = deallocate;
  type.tp_traverse = traverse;
  type.tp_clear = clear;
  type.tp_descr_get = bind;
  type.tp_getattro = get_attribute;
  type.tp_setattro = set_attribute;
  type.tp_repr = represent;
  type.tp_methods = methods.data();
  type.tp_getset = properties.data();
  return type;
}

}  // namespace

PyTypeObject* jit_function_type() {
  if (jit_object_type.tp_name == nullptr) jit_object_type = describe_jit_type();
  return &jit_object_type;
}

PyObject* new_jit_function(PyObject* callable, std::vector<Assignment> own_settings) {
  if (PyType_Ready(jit_function_type()) < 0) return nullptr;
  check_runnable(own_settings);
  // The decorator takes over from a recording, or each call would count twice.
  unhook(callable);
  leave_loops_to_jit(callable);
  auto dispatcher =
      std::make_unique<Dispatcher>(callable, describe_function(callable), std::move(own_settings));
  look_for_autocast(*dispatcher, callable);
  PyObject* object = PyType_GenericAlloc(jit_function_type(), 0);
  if (object == nullptr) return nullptr;
  JitObject& self = as_jit_object(object);
  self.head.vectorcall = call;
  self.wrapped = Py_NewRef(callable);
  self.callee = dispatcher.release();
  return object;
}

PyObject* new_jit_function_like(PyObject* lender, PyObject* function) {
  if (!is_jit_function(lender) || !is_python_function(function)) {
    return PyErr_Format(PyExc_TypeError, "expected a jitted function and a plain one");
  }
  unhook(function);
  PyObject* object = PyType_GenericAlloc(jit_function_type(), 0);
  if (object == nullptr) return nullptr;
  JitObject& self = as_jit_object(object);
  self.head.vectorcall = call;
  self.wrapped = Py_NewRef(function);
  self.callee = as_jit_object(lender).callee;
  self.lender = Py_NewRef(lender);
  return object;
}

}  // namespace jitscope::python
