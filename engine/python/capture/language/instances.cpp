#include "engine/python/capture/language/instances.h"

#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/straight_run.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Guards the member's type, on which that depends.
const PyTypeObject& type_of_member(Tracer& tracer, Var member) {
  tracer.guard_type(member);
  return *Py_TYPE(tracer.object_of(member).ptr());
}

}  // namespace

Var class_of(Tracer& tracer, Var variable) {
  if (const auto* instance = tracer.as<var::Instance>(variable)) return instance->type;
  if (const auto* listed = tracer.as<var::Listed>(variable)) return listed->type;
  if (tracer.as<var::Object>(variable) == nullptr) return nullptr;
  return tracer.fetch({.kind = Guard::Kind::fetch_class, .subject = variable->slot.value()},
                      "type(" + tracer.label_of(variable) + ")");
}

Var member_of(Tracer& tracer, Var type, const py::object& name) {
  return tracer.fetch(
      {.kind = Guard::Kind::fetch_class_member, .subject = type->slot.value(), .object = name},
      tracer.label_of(type) + "." + to_utf8(name));
}

bool leaves_to_object(Tracer& tracer, Var type, const char* name) {
  const py::object key = owned(PyUnicode_InternFromString(name));
  const auto own = py::reinterpret_borrow<py::object>(_PyType_Lookup(&PyBaseObject_Type, key.ptr()));
  Var member = member_of(tracer, type, key);
  if (member == nullptr || !own) return member == nullptr;
  return tracer.observe({.kind = Guard::Kind::is_object, .subject = member->slot.value(), .object = own});
}

Var make_instance(Tracer& tracer, Var type, const Arguments& arguments) {
  if (PyType_Check(tracer.object_of(type).ptr()) == 0 || tracer.path.frames.empty() ||
      !tracer.observe({.kind = Guard::Kind::builds_plain_objects, .subject = type->slot.value()})) {
    return nullptr;
  }
  Var initialiser = member_of(tracer, type, owned(PyUnicode_InternFromString("__init__")));
  Var instance = tracer.make(var::Instance{type, tracer.make(var::Dict{})});
  const std::string name = tracer.label_of(type);
  if (tracer.as<var::Function>(initialiser) == nullptr) return nullptr;
  if (!tracer.is_none(call_straight(tracer, initialiser, arguments.with_first(instance), name + "()"))) {
    return nullptr;
  }
  return instance;
}

Var load_from_instance(Tracer& tracer, Var instance, const py::object& name) {
  const auto [type, attributes] = *tracer.as<var::Instance>(instance);
  Var member = member_of(tracer, type, name);
  const PyTypeObject* kind = member == nullptr ? nullptr : &type_of_member(tracer, member);
  if (kind == &PyProperty_Type) {
    return call(tracer, load_attribute(tracer, member, owned(PyUnicode_InternFromString("fget"))),
                {{instance}, {}});
  }
  if (kind == nullptr || kind->tp_descr_set == nullptr) {
    if (Var own = find_value(dict_of(tracer, attributes), name)) return own;
    if (kind != nullptr && kind->tp_descr_get == nullptr) return load_attribute(tracer, type, name);
    if (kind != nullptr && tracer.as<var::Function>(member) != nullptr) {
      return tracer.make(var::Method{instance, to_utf8(name), member});
    }
  }
  throw Unsupported(Why::attribute, to_utf8(name));
}

void store_to_instance(Tracer& tracer, Var instance, const py::object& name, Var value) {
  const auto [type, attributes] = *tracer.as<var::Instance>(instance);
  Var member = member_of(tracer, type, name);
  if (member != nullptr && type_of_member(tracer, member).tp_descr_set != nullptr) {
    throw Unsupported(Why::attribute_store, to_utf8(name));
  }
  store_item(tracer, attributes, tracer.constant(name), value);
}

}  // namespace jitscope::python
