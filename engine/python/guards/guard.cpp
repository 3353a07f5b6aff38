#include "engine/python/guards/guard.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/core/hash.h"
#include "engine/python/api/attribute_lookup.h"
#include "engine/python/api/jit_object.h"
#include "engine/python/api/plain_dicts.h"
#include "engine/python/api/residents.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/cursor.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/guards/group_guards.h"
#include "engine/python/guards/layout_class.h"
#include "engine/python/guards/numbers.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

bool same_bits(double left, double right) {
  return std::bit_cast<uint64_t>(left) == std::bit_cast<uint64_t>(right);
}

PyObject* referent(const py::object& weak) {
  return reinterpret_cast<PyWeakReference*>(weak.ptr())->wr_object;
}

PyObject* lookup(PyObject* dict, PyObject* key) {
  return dict != nullptr && is_plain_dict(dict) ? PyDict_GetItem(dict, key) : nullptr;
}

PyObject* namespace_of(PyObject* object) {
  if (is_python_function(object)) return PyFunction_GET_GLOBALS(object);
  return PyModule_Check(object) ? PyModule_GetDict(object) : attributes_of(object);
}

bool has_keys(PyObject* dict, PyObject* keys) {
  if (PyDict_GET_SIZE(dict) != PyTuple_GET_SIZE(keys)) return false;
  if (!PyDict_CheckExact(dict)) {
    const py::object own = plain_keys_of(dict);
    return own && Py_SIZE(own.ptr()) == Py_SIZE(keys) &&
           std::equal(&PyTuple_GET_ITEM(keys, 0), &PyTuple_GET_ITEM(keys, PyTuple_GET_SIZE(keys)),
                      &PyTuple_GET_ITEM(own.ptr(), 0), is_same_value);
  }
  Py_ssize_t cursor = 0;
  PyObject* key = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &cursor, &key, nullptr) != 0; ++position) {
    if (!is_same_value(key, PyTuple_GET_ITEM(keys, position))) return false;
  }
  return true;
}

bool has_code(PyObject* object, PyObject* code) {
  return is_python_function(object) && (PyFunction_GET_CODE(object) == code || code_of(object) == code);
}

[[gnu::always_inline]] inline bool has_call_shape(const VectorCall& call, uint64_t code, PyObject* names) {
  if (call.shape_code() != code || std::cmp_not_equal(call.keywords(), PyTuple_GET_SIZE(names))) {
    return false;
  }
  for (size_t position = 0; position < call.keywords(); ++position) {
    if (!is_same_value(PyTuple_GET_ITEM(call.keyword_names, position), PyTuple_GET_ITEM(names, position))) {
      return false;
    }
  }
  return true;
}

PyObject* item_at(PyObject* sequence, PyObject* index) {
  Py_ssize_t position = PyNumber_AsSsize_t(index, nullptr);
  if (position < 0) position += Py_SIZE(sequence);
  return position >= 0 && position < Py_SIZE(sequence)
             ? Py_NewRef(PySequence_Fast_GET_ITEM(sequence, position))
             : nullptr;
}

bool lies_at(PyArrayObject* array, PyArrayObject* other, Py_ssize_t distance) {
  const auto owner = [](PyArrayObject* each) {
    return PyArray_BASE(each) != nullptr ? PyArray_BASE(each) : reinterpret_cast<PyObject*>(each);
  };
  return owner(array) == owner(other) && PyArray_BYTES(array) - PyArray_BYTES(other) == distance;
}

/// A new reference, or null. Earlier guards have established the subject's type and length.
PyObject* fetch(const Guard& guard, PyObject* subject, PyObject* other) {
  const auto* function = reinterpret_cast<PyFunctionObject*>(subject);
  PyObject* name = guard.object.ptr();
  switch (guard.kind) {
    case Kind::fetch_global: {
      if (!PyDict_CheckExact(function->func_globals)) return nullptr;
      PyObject* found = PyDict_GetItem(function->func_globals, name);
      return Py_XNewRef(found != nullptr ? found : lookup(function->func_builtins, name));
    }
    case Kind::fetch_cell: return Py_NewRef(PyTuple_GET_ITEM(function->func_closure, guard.with.position));
    case Kind::fetch_content: return Py_XNewRef(PyCell_GET(subject));
    case Kind::fetch_bound_special: return bind_special_method(subject, name);
    case Kind::fetch_class: return Py_NewRef(Py_TYPE(subject));
    case Kind::fetch_class_member:
      return PyType_Check(subject)
                 ? Py_XNewRef(_PyType_Lookup(reinterpret_cast<PyTypeObject*>(subject), name))
                 : nullptr;
    case Kind::fetch_module: return find_imported_module(function->func_builtins, name);
    case Kind::fetch_new_list: return PyList_New(0);
    case Kind::fetch_length: return PyLong_FromSsize_t(Py_SIZE(subject));
    case Kind::fetch_item_at: return item_at(subject, other);
    case Kind::fetch_cursor_parts: return parts_of_cursor(subject);
    case Kind::fetch_default: {
      const Py_ssize_t count =
          function->func_defaults == nullptr ? 0 : PyTuple_GET_SIZE(function->func_defaults);
      return guard.with.position < count
                 ? Py_NewRef(PyTuple_GET_ITEM(function->func_defaults, count - 1 - guard.with.position))
                 : nullptr;
    }
    case Kind::fetch_keyword_default: return Py_XNewRef(lookup(function->func_kwdefaults, name));
    case Kind::fetch_wrapped: return Py_XNewRef(wrapped_by(subject));
    case Kind::fetch_attribute: return read_plain_attribute(subject, name);
    case Kind::fetch_getter: return find_property_getter(subject, name);
    case Kind::fetch_special_method: return find_special_method(subject, name);
    case Kind::fetch_inherited_method:
      return find_inherited_method(
          subject, guard.with.count == 1 ? other : reinterpret_cast<PyObject*>(Py_TYPE(other)), name);
    case Kind::fetch_plain_tuple: return as_plain_tuple(subject);
    case Kind::fetch_constant: return Py_NewRef(guard.object.ptr());
    case Kind::fetch_computed:
      return compute_number(guard.object.ptr(), subject, guard.with.count == 2 ? other : nullptr);
    case Kind::fetch_as_scalar: return number_as_scalar(subject, guard.with.dtype);
    case Kind::fetch_payload:
      return home_of(payload_of(subject)) == guard.with.device ? Py_NewRef(payload_of(subject)) : nullptr;
    case Kind::fetch_sparse_part: return sparse_part(subject, guard.with.part);
    case Kind::fetch_item:
      return guard.with.position < Py_SIZE(subject)
                 ? Py_NewRef(PySequence_Fast_GET_ITEM(subject, guard.with.position))
                 : nullptr;
    default: return Py_XNewRef(lookup(subject, name));
  }
}

}  // namespace

bool is_same_value(PyObject* left, PyObject* right) {
  if (left == right) return true;
  if (Py_TYPE(left) != Py_TYPE(right)) return false;
  if (PyFloat_CheckExact(left)) return same_bits(PyFloat_AS_DOUBLE(left), PyFloat_AS_DOUBLE(right));
  if (PyComplex_CheckExact(left)) {
    return same_bits(PyComplex_RealAsDouble(left), PyComplex_RealAsDouble(right)) &&
           same_bits(PyComplex_ImagAsDouble(left), PyComplex_ImagAsDouble(right));
  }
  const bool comparable =
      PyLong_CheckExact(left) || PyUnicode_CheckExact(left) || PyArray_IsScalar(left, Integer);
  if (comparable) return PyObject_RichCompareBool(left, right, Py_EQ) == 1;
  return is_same_inexact_scalar(left, right);
}

uint64_t Guard::Immediates::hash() const {
  return hash_of(code, position, count, byte_offset, axis, other_axis, static_cast<int>(dtype),
                 static_cast<int>(part), device.code());
}

bool Guard::test(Slots& slots) const {
  if (kind == Kind::call_shape) return has_call_shape(slots.call(), with.code, object.ptr());
  PyObject* value = slots[subject];
  switch (kind) {
    case Kind::is_object: return value == object.ptr();
    case Kind::is_referent: return value == referent(object) && value != Py_None;
    case Kind::has_type: return reinterpret_cast<PyObject*>(Py_TYPE(value)) == referent(object);
    case Kind::equals: return is_same_value(value, object.ptr());
    case Kind::is_array: return array.match(value);
    case Kind::has_layout:
      return PyArray_CheckExact(value) && PyArray_TYPE(as_array(value)) == array.type_number &&
             PyArray_NDIM(as_array(value)) == std::ssize(array.shape) &&
             is_plain_array(as_array(value)) == array.is_plain &&
             stride_pattern_of(as_array(value)) == with.code;
    case Kind::has_class:
      return PyArray_CheckExact(value) &&
             static_cast<uint64_t>(LayoutClass(as_array(value)).code()) == with.code;
    case Kind::has_extents: return has_extents(value, array);
    case Kind::has_items: return has_items(value, array);
    case Kind::is_temporary:
      return Py_REFCNT(value) == 1 && PyArray_CheckExact(value) &&
             PyArray_CHKFLAGS(as_array(value), NPY_ARRAY_OWNDATA | NPY_ARRAY_WRITEABLE);
    case Kind::has_company: return do_other_threads_exist();
    case Kind::is_timed: {
      const Callee* callee = callee_of(value);
      return callee != nullptr && callee->timing() == Callee::Timing::timed;
    }
    case Kind::keeps_mixing: {
      const Callee* callee = callee_of(value);
      return callee == nullptr || callee->keeps_rules_of(slots.call());
    }
    case Kind::has_length:
      return (is_plain_dict(value) ? PyDict_GET_SIZE(value) : Py_SIZE(value)) == with.count;
    case Kind::has_keys: return has_keys(value, object.ptr());
    case Kind::has_code: return has_code(value, object.ptr());
    case Kind::is_native_method:
      return PyCFunction_Check(value) && reinterpret_cast<PyCFunctionObject*>(value)->m_ml ==
                                             reinterpret_cast<PyMethodDescrObject*>(object.ptr())->d_method;
    case Kind::is_writeable: {
      // NumPy's private flag for a write that must warn, as to a result of broadcast_arrays.
      constexpr unsigned warns_on_write = 1U << 31;
      return PyArray_ISWRITEABLE(as_array(value)) && (PyArray_FLAGS(as_array(value)) & warns_on_write) == 0;
    }
    case Kind::stores_plainly: return is_plain_attribute_store(value, object.ptr());
    case Kind::builds_plain_tuples: return builds_plain_tuples(value);
    case Kind::builds_plain_objects: return builds_plain_objects(value);
    case Kind::is_subclass:
      return PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(value),
                              reinterpret_cast<PyTypeObject*>(slots[other])) != 0;
    case Kind::is_same: return value == slots[other];
    case Kind::shares_attributes: return share_attributes(value, slots[other]);
    case Kind::shares_globals: return namespace_of(value) == PyFunction_GET_GLOBALS(slots[other]);
    case Kind::shares_memory: return memory_of(as_array(value)).overlaps(memory_of(as_array(slots[other])));
    case Kind::any_share_attributes: return any_share_attributes(slots, group);
    case Kind::any_share_memory: return any_share_memory(slots, group, with.count);
    case Kind::lies_at: return lies_at(as_array(value), as_array(slots[other]), with.byte_offset);
    case Kind::same_extent:
      return PyArray_DIM(as_array(value), with.axis) == PyArray_DIM(as_array(slots[other]), with.other_axis);
    case Kind::has_contents:
      return std::memcmp(PyArray_DATA(as_array(value)), PyArray_DATA(as_array(object)),
                         PyArray_NBYTES(as_array(object))) == 0;
    default: break;
  }
  PyObject* found = fetch(*this, value, slots[other]);
  if (found != nullptr) slots.append(found);
  return found != nullptr;
}

size_t count_passes(const std::vector<Guard>& guards, Slots& slots) {
  slots.forget_fetched();
  for (const Guard& guard : guards) {
    // The commonest kinds are spared the call, and its jump through a table.
    bool outcome = false;
    if (guard.kind == Kind::is_array) {
      outcome = guard.array.match(slots[guard.subject]);
    } else if (guard.kind == Kind::call_shape) {
      outcome = has_call_shape(slots.call(), guard.with.code, guard.object.ptr());
    } else if (guard.kind == Kind::has_code) {
      outcome = has_code(slots[guard.subject], guard.object.ptr());
    } else {
      const bool is_identity_enough = guard.kind == Kind::is_object || guard.kind == Kind::equals;
      outcome = (is_identity_enough && slots[guard.subject] == guard.object.ptr()) || guard.test(slots);
    }
    if (outcome != guard.expected) return &guard - guards.data();
  }
  return guards.size();
}

}  // namespace jitscope::python
