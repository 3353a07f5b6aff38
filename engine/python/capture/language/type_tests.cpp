#include "engine/python/capture/language/type_tests.h"

#include <algorithm>

#include "engine/python/api/tensor.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/instances.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

PyTypeObject* as_type(py::handle object) { return reinterpret_cast<PyTypeObject*>(object.ptr()); }

/// Null for an object of the user's, whose class may change.
py::object builtin_type_of(Tracer& tracer, Var variable) {
  const auto type = [](PyTypeObject& raw) {
    return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(&raw));
  };
  if (const auto* constant = tracer.as<var::Constant>(variable)) return py::type::of(constant->value);
  if (const auto* sequence = tracer.as<var::Sequence>(variable)) {
    return type(sequence->is_list ? PyList_Type : PyTuple_Type);
  }
  if (tracer.as<var::Dict>(variable) != nullptr) {
    return variable->slot ? py::type::of(tracer.object_of(variable)) : type(PyDict_Type);
  }
  if (tracer.as<var::Complex>(variable) != nullptr) return type(PyComplex_Type);
  if (tracer.as<var::Function>(variable) != nullptr) return type(PyFunction_Type);
  if (const auto* number = tracer.as<var::Runtime>(variable)) {
    return py::type::of(example_of(tracer.builder.dtype(number->id)));
  }
  if (tracer.as<var::Number>(variable) != nullptr) return py::type::of(tracer.object_of(variable));
  const auto* array = tracer.as<var::Array>(variable);
  if (array == nullptr) return {};
  // A scalar tensor passes for its payload too.
  if (array->is_tensor) return array->is_scalar ? py::object() : type(*tensor_classes.tensor);
  return array->is_scalar ? descriptor_of(tracer.builder.dtype(array->id)).attr("type") : type(PyArray_Type);
}

bool inherits_from(PyTypeObject* type, PyTypeObject& base, const char* name) {
  const py::str key(name);
  return _PyType_Lookup(type, key.ptr()) == _PyType_Lookup(&base, key.ptr());
}

/// What builtin types are registered with these never changes.
bool is_standard_abstract_class(py::handle type) {
  PyObject* module = PyDict_GetItemString(as_type(type)->tp_dict, "__module__");
  return module != nullptr && PyUnicode_CheckExact(module) &&
         (to_utf8(module) == "numbers" || to_utf8(module) == "collections.abc");
}

std::optional<bool> belongs_to(Tracer& tracer, Var variable, Var classes) {
  if (const auto* several = tracer.as<var::Sequence>(classes); several != nullptr && !several->is_list) {
    for (Var each : several->items) {
      const std::optional<bool> answer = belongs_to(tracer, variable, each);
      if (answer != false) return answer;
    }
    return false;
  }
  const auto* constant = tracer.as<var::Constant>(classes);
  if (constant == nullptr && tracer.as<var::Object>(classes) == nullptr) return std::nullopt;
  const auto wanted = py::reinterpret_borrow<py::object>(constant != nullptr ? py::handle(constant->value)
                                                                             : tracer.object_of(classes));
  if (PyType_Check(wanted.ptr()) == 0) return std::nullopt;
  const bool goes_by_bases = inherits_from(Py_TYPE(wanted.ptr()), PyType_Type, "__instancecheck__");
  const Slot wanted_slot = constant != nullptr ? slot_for_constant(tracer, wanted) : classes->slot.value();
  const auto derives = [&](Slot own) {
    return tracer.observe({.kind = Guard::Kind::is_subclass, .subject = own, .other = wanted_slot});
  };
  if (const py::object type = builtin_type_of(tracer, variable)) {
    if (goes_by_bases) {
      return constant != nullptr ? PyType_IsSubtype(as_type(type), as_type(wanted)) != 0
                                 : derives(slot_for_constant(tracer, type));
    }
    if (!is_standard_abstract_class(wanted)) return std::nullopt;
    tracer.observe({.kind = Guard::Kind::is_object, .subject = wanted_slot, .object = wanted});
    const int answer = PyObject_IsSubclass(type.ptr(), wanted.ptr());
    if (answer < 0) throw py::error_already_set();
    return answer == 1;
  }
  Var own = class_of(tracer, variable);
  if (own == nullptr) return std::nullopt;
  if (!goes_by_bases) {
    const bool is_it =
        own->slot == wanted_slot ||
        tracer.observe({.kind = Guard::Kind::is_same, .subject = own->slot.value(), .other = wanted_slot});
    return is_it ? std::optional(true) : std::nullopt;
  }
  if (derives(own->slot.value())) return true;
  // An object may claim another class.
  const bool is_honest =
      leaves_to_object(tracer, own, "__getattribute__") && leaves_to_object(tracer, own, "__class__");
  return is_honest ? std::optional(false) : std::nullopt;
}

py::object name_in(Tracer& tracer, Var variable) {
  const auto* constant = tracer.as<var::Constant>(variable);
  if (constant == nullptr || !PyUnicode_CheckExact(constant->value.ptr())) return {};
  PyObject* name = Py_NewRef(constant->value.ptr());
  PyUnicode_InternInPlace(&name);
  return owned(name);
}

std::optional<bool> is_attribute_there(Tracer& tracer, Var owner, const py::object& name) {
  if (const py::object type = builtin_type_of(tracer, owner)) {
    const bool has_no_dict =
        as_type(type)->tp_dictoffset == 0 && as_type(type)->tp_getattro == PyObject_GenericGetAttr;
    // `mT` of a vector raises another error.
    if (!has_no_dict || to_utf8(name) == "mT") return std::nullopt;
    return _PyType_Lookup(as_type(type), name.ptr()) != nullptr;
  }
  if (tracer.as<var::Object>(owner) == nullptr) return std::nullopt;
  const auto is_assigned = [&](const AttributeStore& store) { return store.name.equal(name); };
  if (std::ranges::any_of(tracer.path.stores, is_assigned)) return std::nullopt;
  const Guard read{.kind = Guard::Kind::fetch_attribute, .subject = owner->slot.value(), .object = name};
  if (tracer.fetch(read, tracer.label_of(owner) + "." + to_utf8(name)) != nullptr) return true;
  Var type = class_of(tracer, owner);
  const bool is_plain = leaves_to_object(tracer, type, "__getattribute__") &&
                        leaves_to_object(tracer, type, "__getattr__") &&
                        member_of(tracer, type, name) == nullptr;
  return is_plain ? std::optional(false) : std::nullopt;
}

Var answer_of(Tracer& tracer, std::optional<bool> answer) {
  return answer ? tracer.constant(py::bool_(*answer)) : nullptr;
}

}  // namespace

Var is_instance(Tracer& tracer, const Vars& arguments) {
  return answer_of(tracer, belongs_to(tracer, arguments[0], arguments[1]));
}

Var type_of(Tracer& tracer, const Vars& arguments) {
  const py::object type = builtin_type_of(tracer, arguments[0]);
  if (!type) return class_of(tracer, arguments[0]);
  return library_name(type).empty() ? nullptr : tracer.constant(type);
}

Var is_callable(Tracer& tracer, const Vars& arguments) {
  if (const py::object type = builtin_type_of(tracer, arguments[0])) {
    return answer_of(tracer, as_type(type)->tp_call != nullptr);
  }
  Var own = class_of(tracer, arguments[0]);
  if (own == nullptr) return nullptr;
  return answer_of(tracer, member_of(tracer, own, owned(PyUnicode_InternFromString("__call__"))) != nullptr);
}

Var has_attribute(Tracer& tracer, const Vars& arguments) {
  const py::object name = name_in(tracer, arguments[1]);
  return name ? answer_of(tracer, is_attribute_there(tracer, arguments[0], name)) : nullptr;
}

Var get_attribute(Tracer& tracer, const Vars& arguments) {
  const py::object name = name_in(tracer, arguments[1]);
  if (!name) return nullptr;
  if (arguments.size() == 3) {
    const std::optional<bool> is_there = is_attribute_there(tracer, arguments[0], name);
    if (is_there != true) return is_there ? arguments[2] : nullptr;
  }
  return load_attribute(tracer, arguments[0], name);
}

}  // namespace jitscope::python
