#include "engine/python/capture/tracer.h"

#include <algorithm>

#include "engine/python/guard_text.h"
#include "engine/python/jit_function.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

constexpr size_t deepest_nesting = 64;

bool is_plain_value(PyObject* object) {
  return object == Py_None || object == Py_Ellipsis || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyComplex_CheckExact(object) || PyUnicode_CheckExact(object);
}

bool is_static_type(PyObject* object) {
  return PyType_Check(object) &&
         PyType_HasFeature(reinterpret_cast<PyTypeObject*>(object), Py_TPFLAGS_HEAPTYPE) == 0;
}

py::object weak_reference(py::handle object) { return owned(PyWeakref_NewRef(object.ptr(), nullptr)); }

py::object constant_value(Tracer& tracer, Var variable, const char* role, size_t depth) {
  tracer.pin(variable);
  if (const auto* constant = tracer.as<var::Constant>(variable)) return constant->value;
  if (const auto* array = tracer.as<var::Array>(variable); array != nullptr && role != nullptr) {
    if (!array->is_scalar || !variable->slot) throw Unsupported(std::string(role) + " depends on array data");
    auto value = py::reinterpret_borrow<py::object>(tracer.object_of(variable));
    tracer.observe({.kind = Kind::equals, .subject = variable->slot.value(), .object = value});
    return value;
  }
  const auto* sequence = tracer.as<var::Sequence>(variable);
  const auto* slice = tracer.as<var::Slice>(variable);
  if ((sequence == nullptr && slice == nullptr) || depth > deepest_nesting) return {};
  py::list items;
  for (Var item : sequence != nullptr ? sequence->items : slice->parts) {
    const py::object value = constant_value(tracer, item, role, depth + 1);
    if (!value) return {};
    items.append(value);
  }
  if (slice != nullptr) return owned(PySlice_New(items[0].ptr(), items[1].ptr(), items[2].ptr()));
  return sequence->is_list ? py::object(items) : py::tuple(items);
}

}  // namespace

std::string library_name(py::handle object) {
  PyObject* raw = object.ptr();
  const auto attribute = [&](const char* name) {
    const py::object text = py::getattr(object, name, py::none());
    return PyUnicode_CheckExact(text.ptr()) ? to_utf8(text) : "";
  };
  if (Py_IS_TYPE(raw, &PyUFunc_Type)) {
    const char* name = reinterpret_cast<PyUFuncObject*>(raw)->name;
    return py::getattr(numpy().core, name, py::none()).is(object) ? std::string("numpy.") + name : "";
  }
  bool genuine = is_static_type(raw) || is_limits_class(raw) ||
                 std::string_view(Py_TYPE(raw)->tp_name) == "numpy._ArrayFunctionDispatcher";
  if (PyCFunction_Check(raw)) {
    PyObject* self = PyCFunction_GET_SELF(raw);
    genuine = self == nullptr || PyModule_CheckExact(self);
  } else if (is_python_function(raw)) {
    // functools.wraps copies the names of a function, but not its globals.
    PyObject* module =
        PyDict_GetItemString(reinterpret_cast<PyFunctionObject*>(raw)->func_globals, "__name__");
    genuine = module != nullptr && PyUnicode_Check(module) && to_utf8(module).starts_with("numpy.");
  }
  if (!genuine) return "";
  const std::string module = attribute("__module__");
  return (module.starts_with("numpy._core") ? "numpy" : module) + "." + attribute("__name__");
}

Tracer::Tracer(Slots& slots, FunctionPolicy& policy) : slots_(slots), policy_(policy) {
  slots.forget_fetched();
  guards.labels.resize(slots.size());
  guards.labels[0] = "the callee";
  const VectorCall& call = slots.call();
  keep({.kind = Kind::call_shape,
        .index = static_cast<Py_ssize_t>(call.positional),
        .object = call.keywords() == 0 ? py::tuple() : py::reinterpret_borrow<py::tuple>(call.keyword_names)},
       "the arguments");
}

Var Tracer::constant(py::handle value) {
  if (PyArray_Check(value.ptr())) throw Unsupported("an operation on constants gives an array");
  if (PySlice_Check(value.ptr())) {
    return make(var::Slice{
        {constant(value.attr("start")), constant(value.attr("stop")), constant(value.attr("step"))}});
  }
  if (!PyTuple_CheckExact(value.ptr()) && !PyList_CheckExact(value.ptr())) {
    return make(var::Constant{py::reinterpret_borrow<py::object>(value)});
  }
  Vars items;
  for (const py::handle item : value) items.push_back(constant(item));
  return make(var::Sequence{std::move(items), PyList_CheckExact(value.ptr()) != 0});
}

bool Tracer::keep(Guard guard, const std::string& subject) {
  guard.expected = guard.test(slots_);
  GuardNote note{.subject = subject, .fact = describe_fact(guard, guard.expected, slots_, guards.labels)};
  if (!frames.empty()) {
    note.file = to_utf8(scopes[frames.back().scope].file);
    note.line = frames.back().line;
  }
  guards.notes.push_back(std::move(note));
  return guards.checks.emplace_back(std::move(guard)).expected;
}

bool Tracer::observe(Guard guard) {
  const auto [known, is_new] =
      already_tested_.try_emplace({guard.kind, guard.subject, guard.other, guard.index, guard.object.ptr()});
  const std::string subject = guards.labels[guard.subject];
  if (is_new) known->second.first = keep(std::move(guard), subject);
  return known->second.first;
}

Var Tracer::fetch(Guard guard, const std::string& label) {
  const auto [known, is_new] =
      already_tested_.try_emplace({guard.kind, guard.subject, guard.other, guard.index, guard.object.ptr()});
  if (is_new && keep(std::move(guard), label)) {
    guards.labels.push_back(label);
    known->second.second = passed(slots_.size() - 1);
  }
  return known->second.second;
}

void Tracer::name_if_unnamed(Var variable, const std::string& label) {
  if (variable->slot && label_of(variable).empty()) guards.labels[variable->slot.value()] = label;
}

void Tracer::begin_op(std::string name) {
  if (frames.empty()) throw Unsupported("it is not a Python function");
  builder.begin_site({std::move(name), frames.back().line, frames.back().scope});
}

void Tracer::look_at(Var variable) {
  if (!std::holds_alternative<var::Unread>(variable->state)) return;
  const Slot slot = variable->slot.value();
  name_if_unnamed(variable, "argument " + std::to_string(slot));
  PyObject* object = slots_[slot];
  if (const auto earlier = reached_.find(object); earlier != reached_.end()) {
    observe({.kind = Kind::is_same, .subject = slot, .other = earlier->second->slot.value()});
    *variable = *earlier->second;
    return;
  }
  variable->state = classify(slot);
  const bool is_mutable = PyArray_CheckExact(object) || std::holds_alternative<var::Object>(variable->state);
  if (is_mutable) reached_.emplace(object, variable);
}

Variable::State Tracer::classify(Slot slot) {
  PyObject* raw = slots_[slot];
  const auto object = py::reinterpret_borrow<py::object>(raw);
  if (PyArray_CheckExact(raw)) return read_array(slot);
  if (is_input(slot)) {
    observe({.kind = Kind::has_type, .subject = slot, .object = weak_reference(py::type::handle_of(object))});
    return var::Number{};
  }
  if (is_plain_value(raw)) {
    observe({.kind = Kind::equals, .subject = slot, .object = object});
    return var::Constant{object};
  }
  if ((PyArray_DescrCheck(raw) && PyTypeNum_ISNUMBER(reinterpret_cast<PyArray_Descr*>(raw)->type_num)) ||
      !library_name(object).empty()) {
    observe({.kind = Kind::is_object, .subject = slot, .object = object});
    return var::Constant{object};
  }
  if (is_python_function(raw)) {
    const auto code = py::reinterpret_borrow<py::object>(reinterpret_cast<PyFunctionObject*>(raw)->func_code);
    observe({.kind = Kind::has_code, .subject = slot, .object = code});
    return var::Function{.code = code, .globals_owner = slot};
  }

  observe({.kind = Kind::has_type, .subject = slot, .object = weak_reference(py::type::handle_of(object))});
  if (PyArray_CheckAnyScalarExact(raw)) {
    const DType dtype = dtype_of_descriptor(owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(raw))));
    const ValueId id = builder.input(dtype, {});
    inputs.emplace(id, slot);
    return var::Array{id, true};
  }
  if (PyTuple_CheckExact(raw) || PyList_CheckExact(raw) || PyDict_CheckExact(raw) || PySlice_Check(raw)) {
    return read_container(slot);
  }
  return var::Object{};
}

bool Tracer::is_input(Slot slot) {
  PyObject* object = slots_[slot];
  if (!PyLong_CheckExact(object) && !PyFloat_CheckExact(object)) return false;
  return computed_.contains(slot) ||
         policy_.takes_as_input(guards.labels[slot], describe(object), slot <= slots_.call().size());
}

void Tracer::pin(Var variable) {
  if (as<var::Number>(variable) == nullptr) return;
  const auto value = py::reinterpret_borrow<py::object>(object_of(variable));
  observe({.kind = Kind::equals, .subject = variable->slot.value(), .object = value});
  variable->state = var::Constant{value};
}

Var Tracer::compute(py::handle function, const Vars& operands) {
  bool varies = false;
  for (Var operand : operands) {
    const auto* constant = as<var::Constant>(operand);
    const bool is_real = constant != nullptr && is_plain_value(constant->value.ptr()) &&
                         (PyLong_Check(constant->value.ptr()) || PyFloat_Check(constant->value.ptr()));
    if (!is_real && as<var::Number>(operand) == nullptr) return nullptr;
    varies = varies || !is_real;
  }
  if (!varies || operands.size() > 2) return nullptr;

  Vars held = operands;
  std::string names;
  for (Var& operand : held) {
    if (!operand->slot) {
      const py::object& value = as<var::Constant>(operand)->value;
      operand = fetch({.kind = Kind::fetch_constant, .object = value}, describe(value));
    }
    names +=
        (names.empty() ? "" : ", ") + (computed_.contains(operand->slot.value()) ? "…" : label_of(operand));
  }
  const std::string label = to_utf8(function.attr("__name__")) + "(" + names + ")";
  Var result = fetch({.kind = Kind::fetch_computed,
                      .subject = held.front()->slot.value(),
                      .other = held.back()->slot.value(),
                      .index = std::ssize(held),
                      .object = py::reinterpret_borrow<py::object>(function)},
                     label);
  if (result == nullptr) throw Unsupported(label + " raises");
  computed_.insert(result->slot.value());
  return result;
}

Variable::State Tracer::read_array(Slot slot) {
  PyArrayObject* array = as_array(slots_[slot]);
  const ArrayFacts facts = ArrayFacts::of(array);
  observe({.kind = Kind::is_array, .subject = slot, .array = facts});
  const DType dtype = dtype_of_descriptor(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  if (!facts.is_plain) throw Unsupported(guards.labels[slot] + " is not aligned in memory");
  const ValueId id = builder.input(
      dtype, {{facts.shape.begin(), facts.shape.end()}, {facts.strides.begin(), facts.strides.end()}, 0});
  inputs.emplace(id, slot);
  return var::Array{id, false};
}

Variable::State Tracer::read_container(Slot slot) {
  const py::handle object = slots_[slot];
  const std::string label = guards.labels[slot];
  Vars items;
  if (PySlice_Check(object.ptr())) {
    for (const char* part : {"start", "stop", "step"}) {
      items.push_back(fetch(
          {.kind = Kind::fetch_attribute, .subject = slot, .object = owned(PyUnicode_InternFromString(part))},
          label + "." + part));
    }
    return var::Slice{std::move(items)};
  }

  const Py_ssize_t length = PyObject_Size(object.ptr());
  observe({.kind = Kind::has_length, .subject = slot, .index = length});
  if (length > most_container_items) {
    throw Unsupported(label + " has over " + std::to_string(most_container_items) + " items");
  }
  if (!PyDict_CheckExact(object.ptr())) {
    for (Py_ssize_t index = 0; index < length; ++index) {
      items.push_back(fetch({.kind = Kind::fetch_item, .subject = slot, .index = index},
                            label + "[" + std::to_string(index) + "]"));
    }
    return var::Sequence{std::move(items), PyList_CheckExact(object.ptr()) != 0};
  }

  const py::tuple keys = owned(PyDict_Keys(object.ptr()));
  for (const py::handle key : keys) {
    if (!PyUnicode_CheckExact(key.ptr()) && !PyLong_CheckExact(key.ptr())) {
      throw Unsupported(label + " has a key that is neither a string nor an int");
    }
  }
  observe({.kind = Kind::has_keys, .subject = slot, .object = keys});
  outside_dicts.push_back(slot);
  var::Dict dict;
  for (const py::handle each : keys) {
    const auto key = py::reinterpret_borrow<py::object>(each);
    dict.items.emplace_back(key, fetch({.kind = Kind::fetch_value, .subject = slot, .object = key},
                                       label + "[" + describe(key) + "]"));
  }
  return dict;
}

bool Tracer::is_none(Var variable) {
  const auto* constant = as<var::Constant>(variable);
  return constant != nullptr && constant->value.is_none();
}

py::object Tracer::known_value(Var variable) { return constant_value(*this, variable, nullptr, 0); }

py::object Tracer::value_of(Var variable, const char* role) {
  py::object value = constant_value(*this, variable, role, 0);
  if (!value) throw Unsupported(std::string(role) + " is not known when capturing");
  return value;
}

int64_t Tracer::integer_of(Var variable, const char* role) {
  const py::object value = value_of(variable, role);
  if (!PyLong_CheckExact(value.ptr()) && !PyArray_IsScalar(value.ptr(), Integer)) {
    throw Unsupported(std::string(role) + " other than one integer is not compiled");
  }
  const Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return integer;
}

}  // namespace jitscope::python
