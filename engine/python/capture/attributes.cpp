#include "engine/python/capture/attributes.h"

#include <algorithm>
#include <array>

#include "engine/python/capture/calls.h"
#include "engine/python/capture/numpy_functions.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

/// Of dtypes, numbers, ranges, `np.finfo` and `np.iinfo`: none of them can change.
constexpr auto constant_attributes =
    std::to_array<std::string_view>({"itemsize", "kind", "type", "real", "imag", "start", "stop", "step",
                                     "bits", "eps", "max", "min", "tiny", "smallest_normal"});

Var stored_earlier(Tracer& tracer, Var owner, const py::object& name) {
  for (size_t position = tracer.attribute_stores.size(); position-- > 0;) {
    const Tracer::AttributeStore& store = tracer.attribute_stores[position];
    if (!store.name.equal(name)) continue;
    if (store.owner->slot == owner->slot) return store.value;
    if (tracer.observe({.kind = Kind::shares_attributes,
                        .subject = owner->slot.value(),
                        .other = store.owner->slot.value()})) {
      throw Unsupported(tracer.label_of(owner) + " and " + tracer.label_of(store.owner) +
                        " share their attributes");
    }
  }
  return nullptr;
}

Var load_from_object(Tracer& tracer, Var owner, const py::object& name) {
  if (Var stored = stored_earlier(tracer, owner, name)) return stored;
  const std::string label = tracer.label_of(owner) + "." + to_utf8(name);
  const auto fetch = [&](Kind kind) {
    return tracer.fetch({.kind = kind, .subject = owner->slot.value(), .object = name}, label);
  };
  if (Var value = fetch(Kind::fetch_attribute)) return value;
  if (PyModule_Check(tracer.object_of(owner).ptr())) {
    throw Unsupported("the use of " + label + " is not compiled");
  }
  if (Var getter = fetch(Kind::fetch_getter)) return call(tracer, getter, {{owner}, {}});
  throw Unsupported(label + " is no plain attribute, Python method or property, so it is not compiled");
}

}  // namespace

Var load_attribute(Tracer& tracer, Var owner, const py::object& name) {
  if (tracer.as<var::Object>(owner) != nullptr) return load_from_object(tracer, owner, name);
  const std::string text = to_utf8(name);
  tracer.pin(owner);
  if (const auto* parent = tracer.as<var::Super>(owner)) {
    const Guard fetch{.kind = Kind::fetch_inherited_method,
                      .subject = parent->owner->slot.value(),
                      .other = parent->self->slot.value(),
                      .object = name};
    if (Var function = tracer.fetch(fetch, "super()." + text)) {
      return tracer.make(var::Method{parent->self, text, function});
    }
  }
  if (tracer.as<var::Array>(owner) != nullptr) return load_array_attribute(tracer, owner, text);
  if (const auto* constant = tracer.as<var::Constant>(owner)) {
    if (Py_IS_TYPE(constant->value.ptr(), &PyUFunc_Type) && (text == "reduce" || text == "outer")) {
      return tracer.make(var::Method{owner, text});
    }
    const bool is_known = std::ranges::find(constant_attributes, text) != constant_attributes.end();
    if (is_known && PyCallable_Check(constant->value.ptr()) == 0) {
      const py::object value = py::getattr(constant->value, name);
      // Of a NumPy scalar, `max` and `min` are methods.
      if (!PyCFunction_Check(value.ptr())) return tracer.constant(value);
    }
  }
  const auto* sequence = tracer.as<var::Sequence>(owner);
  if (sequence != nullptr || tracer.as<var::Dict>(owner) != nullptr) {
    PyTypeObject* type = &PyDict_Type;
    if (sequence != nullptr) type = sequence->is_list ? &PyList_Type : &PyTuple_Type;
    PyObject* found = _PyType_Lookup(type, name.ptr());
    if (found != nullptr && Py_IS_TYPE(found, &PyMethodDescr_Type)) {
      return tracer.make(var::Method{owner, text});
    }
  }
  throw Unsupported("the attribute ." + text + " is not compiled");
}

void store_attribute(Tracer& tracer, Var owner, const py::object& name, Var value) {
  if (tracer.as<var::Array>(owner) != nullptr)
    return store_array_attribute(tracer, owner, to_utf8(name), value);
  if (tracer.as<var::Object>(owner) == nullptr ||
      !tracer.observe({.kind = Kind::stores_plainly, .subject = owner->slot.value(), .object = name})) {
    throw Unsupported("an assignment to ." + to_utf8(name) + " of this object is not compiled");
  }
  tracer.attribute_stores.push_back({owner, name, value});
}

}  // namespace jitscope::python
