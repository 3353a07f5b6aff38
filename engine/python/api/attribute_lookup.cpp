#include "engine/python/api/attribute_lookup.h"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "engine/python/api/jit_object.h"

namespace jitscope::python {
namespace {

bool is_slot(PyObject* descriptor) {
  return Py_IS_TYPE(descriptor, &PyMemberDescr_Type) &&
         reinterpret_cast<PyMemberDescrObject*>(descriptor)->d_member->type == T_OBJECT_EX;
}

bool binds_like_a_function(PyObject* object) {
  return Py_TYPE(object)->tp_descr_get == PyFunction_Type.tp_descr_get || is_jit_function(object);
}

/// Only a class written in C can promise to bind as a method does.
bool is_native_method(PyObject* object) {
  return PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_METHOD_DESCRIPTOR) != 0;
}

bool is_harmless(PyObject* descriptor) {
  if (Py_TYPE(descriptor)->tp_descr_get == nullptr || binds_like_a_function(descriptor)) return true;
  if (is_native_method(descriptor) || Py_IS_TYPE(descriptor, &PyClassMethodDescr_Type) ||
      Py_IS_TYPE(descriptor, &PyStaticMethod_Type) || Py_IS_TYPE(descriptor, &PyMemberDescr_Type)) {
    return true;
  }
  if (Py_IS_TYPE(descriptor, &PyClassMethod_Type)) {
    // A class method passes the lookup on to the descriptor that it wraps.
    PyObject* wrapped = PyObject_GetAttrString(descriptor, "__func__");
    const bool harmless = wrapped != nullptr && binds_like_a_function(wrapped);
    Py_XDECREF(wrapped);
    return harmless;
  }
  return is_tuple_field(descriptor);
}

PyObject* without_error(PyObject* result) {
  if (result == nullptr) PyErr_Clear();
  return result;
}

bool is_harmless_on(PyTypeObject* type, PyObject* name) {
  PyObject* descriptor = _PyType_Lookup(type, name);
  return descriptor == nullptr || is_harmless(descriptor);
}

bool acts_as_tuple(PyTypeObject* type) {
  static const std::array names{PyUnicode_InternFromString("__getitem__"),
                                PyUnicode_InternFromString("__iter__"), PyUnicode_InternFromString("__len__"),
                                PyUnicode_InternFromString("__reversed__")};
  return std::ranges::all_of(names, [&](PyObject* name) {
    return _PyType_Lookup(type, name) == _PyType_Lookup(&PyTuple_Type, name);
  });
}

bool is_enum_class(PyTypeObject* type) {
  const PyTypeObject* meta = Py_TYPE(type);
  if (meta == &PyType_Type || std::string_view(meta->tp_name) != "EnumType") return false;
  PyObject* module = PyDict_GetItemString(meta->tp_dict, "__module__");
  return module != nullptr && PyUnicode_Check(module) &&
         PyUnicode_CompareWithASCIIString(module, "enum") == 0;
}

/// `enum` serves members and their values through code of its own, which only looks them up.
PyObject* read_from_enum(PyObject* object, PyObject* name) {
  static PyObject* const members = PyUnicode_InternFromString("_member_map_");
  static PyObject* const value = PyUnicode_InternFromString("value");
  static PyObject* const stored_value = PyUnicode_InternFromString("_value_");
  if (auto* type = reinterpret_cast<PyTypeObject*>(object); PyType_Check(object)) {
    PyObject* all = is_enum_class(type) ? PyDict_GetItem(type->tp_dict, members) : nullptr;
    return all != nullptr && PyDict_Check(all) ? Py_XNewRef(PyDict_GetItem(all, name)) : nullptr;
  }
  if (name != value || !is_enum_class(Py_TYPE(object))) return nullptr;
  PyObject* classes = Py_TYPE(object)->tp_mro;
  for (Py_ssize_t position = 0; position < PyTuple_GET_SIZE(classes); ++position) {
    auto* each = reinterpret_cast<PyTypeObject*>(PyTuple_GET_ITEM(classes, position));
    if (PyType_HasFeature(each, Py_TPFLAGS_HEAPTYPE) == 0 || PyDict_GetItem(each->tp_dict, name) == nullptr) {
      continue;
    }
    return std::string_view(each->tp_name) == "Enum" ? read_plain_attribute(object, stored_value) : nullptr;
  }
  return nullptr;
}

}  // namespace

PyObject* read_plain_attribute(PyObject* object, PyObject* name) {
  PyTypeObject* type = Py_TYPE(object);
  // The commonest case, as in `np.exp`. A module's class has no descriptors but under special names.
  if (type == &PyModule_Type && PyUnicode_GET_LENGTH(name) > 0 && PyUnicode_READ_CHAR(name, 0) != '_') {
    return Py_XNewRef(PyDict_GetItem(PyModule_GetDict(object), name));
  }
  if (type == &PyCFunction_Type && PyUnicode_CompareWithASCIIString(name, "__self__") == 0) {
    return Py_XNewRef(PyCFunction_GET_SELF(object));
  }
  if (PyObject* found = read_from_enum(object, name)) return found;
  if (!is_harmless_on(type, name)) return nullptr;
  // For a module, this leaves out its own __getattr__.
  if (type->tp_getattro == PyObject_GenericGetAttr || type == &PyModule_Type || type == &PyMethod_Type) {
    return without_error(_PyObject_GenericGetAttrWithDict(object, name, nullptr, /*suppress=*/1));
  }
  if (type->tp_getattro != PyType_Type.tp_getattro) return nullptr;
  PyObject* member = _PyType_Lookup(reinterpret_cast<PyTypeObject*>(object), name);
  return member != nullptr && is_harmless(member) ? without_error(PyObject_GetAttr(object, name)) : nullptr;
}

PyObject* find_property_getter(PyObject* object, PyObject* name) {
  if (Py_TYPE(object)->tp_getattro != PyObject_GenericGetAttr) return nullptr;
  PyObject* descriptor = _PyType_Lookup(Py_TYPE(object), name);
  if (descriptor == nullptr || !Py_IS_TYPE(descriptor, &PyProperty_Type)) return nullptr;
  return without_error(PyObject_GetAttrString(descriptor, "fget"));
}

PyObject* find_special_method(PyObject* object, PyObject* name) {
  PyObject* found = _PyType_Lookup(Py_TYPE(object), name);
  return found != nullptr && binds_like_a_function(found) ? Py_NewRef(found) : nullptr;
}

PyObject* bind_special_method(PyObject* object, PyObject* name) {
  PyObject* found = _PyType_Lookup(Py_TYPE(object), name);
  if (found == nullptr || (!binds_like_a_function(found) && !is_native_method(found))) return nullptr;
  return without_error(
      Py_TYPE(found)->tp_descr_get(found, object, reinterpret_cast<PyObject*>(Py_TYPE(object))));
}

PyObject* find_inherited_method(PyObject* owner, PyObject* of_object, PyObject* name) {
  auto* own_type = reinterpret_cast<PyTypeObject*>(of_object);
  if (PyType_FastSubclass(own_type, Py_TPFLAGS_TYPE_SUBCLASS) != 0) return nullptr;
  PyObject* classes = own_type->tp_mro;
  bool is_past_owner = false;
  for (Py_ssize_t position = 0; position < PyTuple_GET_SIZE(classes); ++position) {
    PyObject* each = PyTuple_GET_ITEM(classes, position);
    auto* type = reinterpret_cast<PyTypeObject*>(each);
    // A built-in class has no methods to inline.
    if (is_past_owner && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) == 0) return nullptr;
    PyObject* found = is_past_owner ? PyDict_GetItem(type->tp_dict, name) : nullptr;
    if (found != nullptr) return binds_like_a_function(found) ? Py_NewRef(found) : nullptr;
    is_past_owner = is_past_owner || each == owner;
  }
  return nullptr;
}

PyObject* find_imported_module(PyObject* builtins, PyObject* name) {
  static PyObject* const import = PyUnicode_InternFromString("__import__");
  static PyObject* const specification = PyUnicode_InternFromString("__spec__");
  static PyObject* const is_loading = PyUnicode_InternFromString("_initializing");
  PyObject* importer = PyDict_CheckExact(builtins) ? PyDict_GetItem(builtins, import) : nullptr;
  if (importer == nullptr || !PyCFunction_Check(importer) ||
      std::string_view(reinterpret_cast<PyCFunctionObject*>(importer)->m_ml->ml_name) != "__import__") {
    return nullptr;
  }
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), name);
  if (module == nullptr || !PyModule_CheckExact(module)) return nullptr;
  // An import waits for the thread that is still loading it.
  PyObject* own = PyDict_GetItem(PyModule_GetDict(module), specification);
  PyObject* flag = own == nullptr ? nullptr : read_plain_attribute(own, is_loading);
  Py_XDECREF(flag);
  return flag == Py_True ? nullptr : Py_NewRef(module);
}

PyObject* as_plain_tuple(PyObject* object) {
  if (!acts_as_tuple(Py_TYPE(object))) return nullptr;
  return without_error(PyTuple_GetSlice(object, 0, PyTuple_GET_SIZE(object)));
}

bool is_tuple_field(PyObject* descriptor) {
  return std::string_view(Py_TYPE(descriptor)->tp_name).ends_with("collections._tuplegetter");
}

bool builds_plain_tuples(PyObject* object) {
  if (!PyType_CheckExact(object)) return false;
  auto* type = reinterpret_cast<PyTypeObject*>(object);
  return PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS) != 0 &&
         type->tp_init == PyBaseObject_Type.tp_init && type->tp_getattro == PyObject_GenericGetAttr &&
         type->tp_finalize == nullptr && acts_as_tuple(type);
}

bool builds_plain_objects(PyObject* object) {
  if (!PyType_Check(object) || Py_TYPE(object)->tp_call != PyType_Type.tp_call) return false;
  auto* type = reinterpret_cast<PyTypeObject*>(object);
  return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) != 0 &&
         PyType_HasFeature(type, Py_TPFLAGS_IS_ABSTRACT) == 0 && type->tp_new == PyBaseObject_Type.tp_new &&
         type->tp_getattro == PyObject_GenericGetAttr && type->tp_setattro == PyObject_GenericSetAttr &&
         type->tp_finalize == nullptr && type->tp_dictoffset != 0;
}

bool is_plain_attribute_store(PyObject* object, PyObject* name) {
  PyTypeObject* type = Py_TYPE(object);
  if (type->tp_setattro != PyObject_GenericSetAttr || type->tp_getattro != PyObject_GenericGetAttr) {
    return false;
  }
  PyObject* descriptor = _PyType_Lookup(type, name);
  if (descriptor != nullptr && Py_TYPE(descriptor)->tp_descr_set != nullptr) {
    return is_slot(descriptor) &&
           (reinterpret_cast<PyMemberDescrObject*>(descriptor)->d_member->flags & READONLY) == 0;
  }
  return type->tp_dictoffset != 0;
}

PyObject* attributes_of(PyObject* object) {
  PyObject** dict = PyDict_Check(object) ? nullptr : _PyObject_GetDictPtr(object);
  return dict == nullptr || *dict == nullptr ? object : *dict;
}

bool share_attributes(PyObject* first, PyObject* second) {
  return attributes_of(first) == attributes_of(second);
}

}  // namespace jitscope::python
