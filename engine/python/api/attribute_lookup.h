#pragma once

#include <Python.h>

/// Attribute access that is certain to run no user code, and leaves no error set.
namespace jitscope::python {

/// A new reference to `object.name`; null if it is missing, or if reading it might run user code.
PyObject* read_plain_attribute(PyObject* object, PyObject* name);

/// A new reference to the getter, if `object.name` is a property; otherwise null.
PyObject* find_property_getter(PyObject* object, PyObject* name);

/// A new reference to the function that `object`'s class defines under `name`; otherwise null.
PyObject* find_special_method(PyObject* object, PyObject* name);

/// The same, bound to `object`, and written in Python or not.
PyObject* bind_special_method(PyObject* object, PyObject* name);
/// A new reference to the function behind `super(owner, object).name`, for an object of that class; null if
/// that is anything else.
PyObject* find_inherited_method(PyObject* owner, PyObject* of_object, PyObject* name);
/// A new reference to the module, if an import would only take it from `sys.modules`.
PyObject* find_imported_module(PyObject* builtins, PyObject* name);

/// A new tuple of the items, if `object`'s class indexes, counts and iterates as `tuple` does; otherwise
/// null.
PyObject* as_plain_tuple(PyObject* object);

/// Whether it is the descriptor of a field of a named tuple.
bool is_tuple_field(PyObject* descriptor);
/// Whether it is a class that `as_plain_tuple` takes, whose instances run no user code between `__new__` and
/// their end, other than their own methods.
bool builds_plain_tuples(PyObject* object);

/// Whether it is a class whose instances are made by `object.__new__`, keep attributes in the usual way, and
/// die unnoticed.
bool builds_plain_objects(PyObject* object);

/// Whether `object.name = value` only stores into the instance.
bool is_plain_attribute_store(PyObject* object, PyObject* name);

/// Its `__dict__`, or else itself. Borrowed.
PyObject* attributes_of(PyObject* object);

/// Whether storing an attribute on one could change what is read from the other, which may be a dict.
bool share_attributes(PyObject* first, PyObject* second);

}  // namespace jitscope::python
