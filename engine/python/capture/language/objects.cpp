#include "engine/python/capture/language/objects.h"

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/instances.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/language/straight_run.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {

namespace {

py::object interned(const std::string& name) { return owned(PyUnicode_InternFromString(name.c_str())); }

/// Null unless its class was written in Python, and nothing but the user's methods give it operators.
Var users_class_of(Tracer& tracer, Var variable) {
  if (tracer.as<var::Object>(variable) != nullptr) {
    PyTypeObject* type = Py_TYPE(tracer.object_of(variable).ptr());
    while (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) != 0) type = type->tp_base;
    if (type != &PyBaseObject_Type) return nullptr;
  }
  return class_of(tracer, variable);
}

bool are_same(Tracer& tracer, Var one, Var other) {
  return one->slot == other->slot ||
         tracer.observe(
             {.kind = Guard::Kind::is_same, .subject = one->slot.value(), .other = other->slot.value()});
}

bool compares_by_identity(Tracer& tracer, Var type) {
  return leaves_to_object(tracer, type, "__eq__") && leaves_to_object(tracer, type, "__ne__");
}

}  // namespace

Var call_special_method(Tracer& tracer, Var self, const char* name, const Arguments& arguments) {
  Var method = nullptr;
  if (tracer.as<var::Instance>(self) != nullptr || tracer.as<var::Listed>(self) != nullptr) {
    method = member_of(tracer, class_of(tracer, self), interned(name));
    if (method != nullptr && tracer.as<var::Function>(method) == nullptr) return nullptr;
  } else if (tracer.as<var::Object>(self) != nullptr) {
    method = tracer.fetch(
        {.kind = Guard::Kind::fetch_special_method, .subject = self->slot.value(), .object = interned(name)},
        tracer.label_of(self) + "." + name);
  }
  return method == nullptr ? nullptr : call(tracer, method, arguments.with_first(self));
}

Var operate_on_objects(Tracer& tracer, Operator op, const Vars& operands, bool in_place) {
  Var left = users_class_of(tracer, operands.front());
  Var right = users_class_of(tracer, operands.back());
  if ((left == nullptr && right == nullptr) || tracer.path.frames.empty()) return nullptr;
  const bool is_equality = op == Operator::equal || op == Operator::not_equal;
  if (is_equality && left != nullptr && right != nullptr && compares_by_identity(tracer, left) &&
      compares_by_identity(tracer, right)) {
    if (Var is_it = compare_listed(tracer, operands[0], operands[1])) {
      return op == Operator::equal ? is_it : negation_of(tracer, is_it);
    }
    return tracer.constant(
        py::bool_(is_same_object(tracer, operands[0], operands[1]) == (op == Operator::equal)));
  }
  // A subclass on the right would be asked first, and of the others only Python's numbers are sure to
  // decline.
  const bool is_reflected = left == nullptr;
  if (is_reflected ? op >= Operator::less || !python_dtype(tracer, operands[0])
                   : right != nullptr && !are_same(tracer, left, right)) {
    return nullptr;
  }
  std::string stem = info_of(op).function;
  if (stem.back() == '_') stem.pop_back();
  std::string name = (is_reflected ? "__r" : "__") + stem + "__";
  if (in_place && !is_reflected && member_of(tracer, left, interned("__i" + stem + "__")) != nullptr) {
    name = "__i" + stem + "__";
  }
  Var method = member_of(tracer, is_reflected ? right : left, interned(name));
  if (method == nullptr || tracer.as<var::Function>(method) == nullptr) return nullptr;
  Var result =
      call_straight(tracer, method, {is_reflected ? Vars{operands[1], operands[0]} : operands, {}}, name);
  const bool declines =
      tracer.as<var::Object>(result) != nullptr && tracer.object_of(result).ptr() == Py_NotImplemented;
  if (declines) throw Unsupported(Why::operand);
  return result;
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
