#include "engine/python/capture/language/objects.h"

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/reasons/why.h"

namespace jitscope::python {

Var call_special_method(Tracer& tracer, Var self, const char* name, const Arguments& arguments) {
  if (tracer.as<var::Object>(self) == nullptr) return nullptr;
  const Guard fetch{.kind = Guard::Kind::fetch_special_method,
                    .subject = self->slot.value(),
                    .object = owned(PyUnicode_InternFromString(name))};
  Var method = tracer.fetch(fetch, tracer.label_of(self) + "." + name);
  return method == nullptr ? nullptr : call(tracer, method, arguments.with_first(self));
}

Var make_named_tuple(Tracer& tracer, Var type, const Arguments& arguments) {
  const Slot slot = type->slot.value();
  if (!PyType_CheckExact(tracer.object_of(type).ptr()) ||
      !tracer.observe({.kind = Guard::Kind::builds_plain_tuples, .subject = slot})) {
    return nullptr;
  }
  Var constructor = tracer.fetch({.kind = Guard::Kind::fetch_attribute,
                                  .subject = slot,
                                  .object = owned(PyUnicode_InternFromString("__new__"))},
                                 tracer.label_of(type) + ".__new__");
  if (constructor == nullptr || tracer.as<var::Function>(constructor) == nullptr) return nullptr;
  // `collections.namedtuple` gives it globals of its own.
  PyObject* module =
      PyDict_GetItemString(PyFunction_GET_GLOBALS(tracer.object_of(constructor).ptr()), "__name__");
  const py::object names = tracer.as<var::Function>(constructor)->code.attr("co_names");
  if (module == nullptr || !PyUnicode_Check(module) || !to_utf8(module).starts_with("namedtuple_") ||
      !names.equal(py::make_tuple("_tuple_new"))) {
    return nullptr;
  }
  const Vars parameters =
      std::get<var::Entering>(call(tracer, constructor, arguments.with_first(type))->state).parameters;
  return tracer.make(var::NamedTuple{type, tracer.tuple({parameters.begin() + 1, parameters.end()})});
}

Var load_field(Tracer& tracer, const var::NamedTuple& named, const py::object& name) {
  Var field = tracer.fetch(
      {.kind = Guard::Kind::fetch_attribute, .subject = named.type->slot.value(), .object = name},
      tracer.label_of(named.type) + "." + to_utf8(name));
  if (field == nullptr || !is_tuple_field(tracer.object_of(field).ptr())) {
    throw Unsupported(Why::named_tuple_attribute, to_utf8(name));
  }
  const auto getter = py::reinterpret_borrow<py::object>(tracer.object_of(field));
  tracer.observe({.kind = Guard::Kind::is_object, .subject = field->slot.value(), .object = getter});
  // Its pickled form is all that tells its position.
  const py::tuple reduced = getter.attr("__reduce__")();
  return load_item(tracer, named.items, tracer.constant(py::tuple(reduced[1])[0]));
}

Var without_names(Tracer& tracer, Var variable) {
  if (const auto* named = tracer.as<var::NamedTuple>(variable)) return named->items;
  if (tracer.as<var::Object>(variable) == nullptr || !PyTuple_Check(tracer.object_of(variable).ptr())) {
    return variable;
  }
  Var items = tracer.fetch({.kind = Guard::Kind::fetch_plain_tuple, .subject = variable->slot.value()},
                           std::string(tracer.label_of(variable)));
  return items == nullptr ? variable : items;
}

}  // namespace jitscope::python
