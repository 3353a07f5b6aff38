#include "engine/python/capture/language/attributes.h"

#include <algorithm>
#include <array>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/instances.h"
#include "engine/python/capture/language/listed_attributes.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/language/sparse_arrays.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

/// Of dtypes, numbers, ranges, `np.finfo` and `np.iinfo`: none of them can change.
constexpr auto constant_attributes =
    std::to_array<std::string_view>({"itemsize", "kind", "type", "real", "imag", "start", "stop", "step",
                                     "bits", "eps", "max", "min", "tiny", "smallest_normal"});

Var stored_earlier(Tracer& tracer, Var owner, const py::object& name) {
  for (size_t position = tracer.path.stores.size(); position-- > 0;) {
    const AttributeStore& store = tracer.path.stores[position];
    if (store.position || store.is_global || !store.name.equal(name)) continue;
    if (store.owner->slot == owner->slot) return store.value;
    const auto [subject, other] = std::pair(owner->slot.value(), store.owner->slot.value());
    if (!share_attributes(tracer.slots()[subject], tracer.slots()[other])) {
      tracer.outside.note_unshared(subject, other);
    } else {
      tracer.observe({.kind = Kind::shares_attributes, .subject = subject, .other = other});
      throw Unsupported(Why::shared_attributes, tracer.label_of(owner), tracer.label_of(store.owner));
    }
  }
  return nullptr;
}

py::object content_name() { return owned(PyUnicode_InternFromString("cell_contents")); }

void note_store(Tracer& tracer, AttributeStore store) {
  // This refuses an owner that might be another's twin, so only the last value of each attribute matters.
  stored_earlier(tracer, store.owner, store.name);
  tracer.outside.note_attribute_store(store.owner->slot.value());
  const auto earlier = std::ranges::find_if(tracer.path.stores, [&](const AttributeStore& other) {
    return !other.is_global && other.owner->slot == store.owner->slot && other.name.equal(store.name);
  });
  (earlier == tracer.path.stores.end() ? tracer.path.stores.emplace_back() : *earlier) = std::move(store);
}

/// The contents of the caller's list, which may be growing, need no guards for this.
Var method_that_changes(Tracer& tracer, Var owner, const py::object& name) {
  const std::string text = to_utf8(name);
  if (!owner->slot || !PyList_CheckExact(tracer.object_of(owner).ptr()) ||
      (text != "append" && text != "extend")) {
    return nullptr;
  }
  tracer.guard_type(owner);
  return tracer.make(var::Method{owner, text});
}

PyTypeObject* builtin_container_type(Tracer& tracer, Var owner) {
  if (const auto* sequence = tracer.as<var::Sequence>(owner)) {
    return sequence->is_list ? &PyList_Type : &PyTuple_Type;
  }
  if (tracer.as<var::Dict>(owner) != nullptr) {
    return owner->slot ? Py_TYPE(tracer.object_of(owner).ptr()) : &PyDict_Type;
  }
  if (tracer.as<var::Set>(owner) != nullptr) return &PySet_Type;
  if (const auto* constant = tracer.as<var::Constant>(owner)) return Py_TYPE(constant->value.ptr());
  const auto* array = tracer.as<var::Array>(owner);
  if (array == nullptr) return nullptr;
  const py::object type = descriptor_of(tracer.builder.dtype(array->id)).attr("type");
  return array->is_scalar ? reinterpret_cast<PyTypeObject*>(type.ptr()) : &PyArray_Type;
}

Var load_from_object(Tracer& tracer, Var owner, const py::object& name) {
  if (Var stored = stored_earlier(tracer, owner, name)) return stored;
  const std::string label = tracer.label_of(owner) + "." + to_utf8(name);
  const auto fetch = [&](Kind kind) {
    return tracer.fetch({.kind = kind, .subject = owner->slot.value(), .object = name}, label);
  };
  if (Var value = fetch(Kind::fetch_attribute)) return value;
  if (PyModule_Check(tracer.object_of(owner).ptr())) {
    throw Unsupported(Why::attribute_use, label);
  }
  if (Var getter = fetch(Kind::fetch_getter)) return call(tracer, getter, {{owner}, {}});
  throw Unsupported(Why::computed_attribute, label);
}

}  // namespace

Var load_from_cell(Tracer& tracer, Var cell, const std::string& name) {
  if (const auto* own = tracer.as<var::Cell>(cell)) return own->content;
  if (Var stored = stored_earlier(tracer, cell, content_name())) return stored;
  return tracer.fetch({.kind = Kind::fetch_content, .subject = cell->slot.value()}, name);
}

void store_to_cell(Tracer& tracer, Var cell, Var value) {
  if (tracer.as<var::Cell>(cell) == nullptr) {
    note_store(tracer, {cell, content_name(), value});
    return;
  }
  tracer.undo.will_change(cell);
  cell->state = var::Cell{value};
}

Var load_attribute(Tracer& tracer, Var owner, const py::object& name) {
  if (Var method = method_that_changes(tracer, owner, name)) return method;
  if (tracer.as<var::Object>(owner) != nullptr && PyDict_CheckExact(tracer.object_of(owner).ptr()) &&
      to_utf8(name) == "get") {
    return tracer.make(var::Method{owner, "get"});
  }
  if (is_open_sequence(tracer, owner) && to_utf8(name) == "index") {
    return tracer.make(var::Method{owner, "index"});
  }
  if (tracer.as<var::Object>(owner) != nullptr) return load_from_object(tracer, owner, name);
  if (tracer.as<var::Instance>(owner) != nullptr) return load_from_instance(tracer, owner, name);
  if (tracer.as<var::Listed>(owner) != nullptr) return load_listed_attribute(tracer, owner, name, false);
  if (const auto* named = tracer.as<var::NamedTuple>(owner)) return load_field(tracer, *named, name);
  if (tracer.as<var::Sparse>(owner) != nullptr) return load_sparse_attribute(tracer, owner, name);
  const std::string text = to_utf8(name);
  if (const auto* number = tracer.as<var::Complex>(owner)) {
    if (text == "conjugate") return tracer.make(var::Method{owner, text});
    if (text == "real" || text == "imag") return text == "real" ? number->real : number->imaginary;
  }
  tracer.pin(owner);
  if (const auto* parent = tracer.as<var::Super>(owner)) {
    const auto* instance = tracer.as<var::Instance>(parent->self);
    const Guard fetch{.kind = Kind::fetch_inherited_method,
                      .subject = parent->owner->slot.value(),
                      .other = (instance != nullptr ? instance->type : parent->self)->slot.value(),
                      .with = {.count = instance != nullptr ? 1 : 0},
                      .object = name};
    if (Var function = tracer.fetch(fetch, "super()." + text)) {
      return tracer.make(var::Method{parent->self, text, function});
    }
  }
  // Whether or not its call compiles, a method of a built-in type can be looked up again later.
  if (PyTypeObject* type = builtin_container_type(tracer, owner); type != nullptr && type != &PyType_Type) {
    PyObject* found = _PyType_Lookup(type, name.ptr());
    if (found != nullptr && Py_IS_TYPE(found, &PyMethodDescr_Type)) {
      return tracer.make(var::Method{owner, text});
    }
  }
  if (tracer.as<var::Array>(owner) != nullptr) return load_array_attribute(tracer, owner, text);
  if (const auto* constant = tracer.as<var::Constant>(owner)) {
    const bool is_known = std::ranges::find(constant_attributes, text) != constant_attributes.end();
    if (is_known && PyCallable_Check(constant->value.ptr()) == 0) {
      const py::object value = py::getattr(constant->value, name);
      // Of a NumPy scalar, `max` and `min` are methods.
      if (!PyCFunction_Check(value.ptr())) return tracer.constant(value);
    }
  }
  throw Unsupported(Why::attribute, text);
}

void store_attribute(Tracer& tracer, Var owner, const py::object& name, Var value) {
  if (tracer.as<var::Array>(owner) != nullptr) {
    return store_array_attribute(tracer, owner, to_utf8(name), value);
  }
  if (tracer.as<var::Instance>(owner) != nullptr) return store_to_instance(tracer, owner, name, value);
  if (tracer.as<var::Listed>(owner) != nullptr) return store_listed_attribute(tracer, owner, name, value);
  if (tracer.as<var::Object>(owner) == nullptr ||
      !tracer.observe({.kind = Kind::stores_plainly, .subject = owner->slot.value(), .object = name})) {
    throw Unsupported(Why::attribute_store, to_utf8(name));
  }
  tracer.note_assigned(name);
  note_store(tracer, {owner, name, value});
}

}  // namespace jitscope::python
