#include "engine/python/guards/guard_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "engine/python/api/jit_object.h"
#include "engine/python/api/residents.h"
#include "engine/python/api/tensor.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

constexpr Py_ssize_t longest_string_shown = 40;

std::string describe_extents(const ArrayFacts& facts) {
  std::vector<std::string> extents;
  extents.reserve(facts.shape.size());
  for (const npy_intp extent : facts.shape) {
    extents.push_back(extent == ArrayFacts::any_extent ? "any" : std::to_string(extent));
  }
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

std::string describe_array(PyArrayObject* array, const ArrayFacts& facts) {
  std::string text = dtype_name(PyArray_DESCR(array)) + describe_extents(facts);
  if (!PyArray_IS_C_CONTIGUOUS(array)) {
    text += fmt::format(" with strides ({})", fmt::join(facts.strides, ", "));
  }
  return facts.is_plain ? text : text + ", unaligned or byte-swapped";
}

std::string describe_type(py::handle object) {
  const std::string name = Py_TYPE(object.ptr())->tp_name;
  return (name.find_first_of("aeioAEIO") == 0 ? "an " : "a ") + name;
}

std::string describe_keys(py::handle dict) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(dict)) keys.push_back(describe(key));
  return fmt::format("the keys {}", fmt::join(keys, ", "));
}

std::string describe_call(const VectorCall& call) {
  std::string text = call.place == 0 ? fmt::format("{} positional", call.positional)
                                     : fmt::format("{} values in its frame", call.positional);
  for (size_t position = 0; position < call.keywords(); ++position) {
    text += ", " + to_utf8(PyTuple_GET_ITEM(call.keyword_names, position)) + "=";
  }
  const std::string rules = describe_number_rules(call);
  return rules.empty() ? text : text + ", " + rules;
}

}  // namespace

std::string dtype_name(const PyArray_Descr* descriptor) {
  const std::string name = descriptor->typeobj->tp_name;
  return name.substr(name.rfind('.') + 1);
}

std::string describe_number_rules(const VectorCall& call) {
  std::vector<std::string> rules;
  if (const Mixing mixing = call.mixing; mixing.precision != Precision::keep) {
    rules.push_back(
        fmt::format("{}in {}", mixing.covers_arrays ? "" : "tensors ", name_of(mixing.precision)));
  }
  if (call.math == Math::fast) rules.emplace_back("fast math");
  return fmt::format("{}", fmt::join(rules, ", "));
}

std::string describe(py::handle object) {
  PyObject* raw = object.ptr();
  if (PyArray_CheckExact(raw)) return describe_array(as_array(object), ArrayFacts::of(as_array(object)));
  if (PyArray_DescrCheck(raw)) return "dtype " + dtype_name(reinterpret_cast<PyArray_Descr*>(raw));
  if (PyTuple_CheckExact(raw) || PyList_CheckExact(raw) || PyDict_CheckExact(raw)) {
    return fmt::format("{} of {}", describe_type(object), PyObject_Size(raw));
  }
  if (is_python_function(raw)) {
    return "the function " + to_utf8(reinterpret_cast<PyFunctionObject*>(raw)->func_qualname);
  }
  if (PyCFunction_Check(raw)) {
    return std::string("the function ") + reinterpret_cast<PyCFunctionObject*>(raw)->m_ml->ml_name;
  }
  if (Py_IS_TYPE(raw, &PyUFunc_Type)) {
    return std::string("the ufunc ") + reinterpret_cast<PyUFuncObject*>(raw)->name;
  }
  if (PyType_Check(raw)) return std::string("the class ") + reinterpret_cast<PyTypeObject*>(raw)->tp_name;

  int overflow = 0;
  if (PyLong_CheckExact(raw)) PyLong_AsLongLongAndOverflow(raw, &overflow);
  const bool is_short = (PyLong_CheckExact(raw) && overflow == 0) || PyFloat_CheckExact(raw) ||
                        PyComplex_CheckExact(raw) || PyBool_Check(raw) || object.is_none() ||
                        raw == Py_Ellipsis ||
                        (PyArray_CheckAnyScalarExact(raw) && PyArray_IsScalar(raw, Number)) ||
                        (PyUnicode_CheckExact(raw) && PyUnicode_GET_LENGTH(raw) <= longest_string_shown);
  return is_short ? to_utf8(py::repr(object)) : describe_type(object);
}

std::string describe_fact(const Guard& guard, bool outcome, const Slots& slots,
                          const std::vector<std::string>& labels) {
  if (guard.kind == Kind::fetch_getter) return outcome ? "a property" : "no property";
  if (guard.kind == Kind::fetch_computed) return outcome ? "computable" : "raises";
  if (guard.kind == Kind::fetch_as_scalar) {
    return (outcome ? "fits " : "does not fit ") + std::string(name_of(guard.with.dtype));
  }
  if (guard.kind == Kind::fetch_payload) return "on " + home_of(payload_of(slots[guard.subject])).name();
  if (guard.is_fetch()) return outcome ? "defined" : "missing or computed";
  const auto relation = [&](const char* holds, const char* fails) {
    return (outcome ? holds : fails) + labels[guard.other];
  };
  switch (guard.kind) {
    case Kind::is_array:
    case Kind::has_items:
      return outcome ? describe_array(as_array(slots[guard.subject]), guard.array)
                     : describe(slots[guard.subject]);
    case Kind::has_extents: return outcome ? describe_extents(guard.array) : "another shape";
    case Kind::keeps_mixing:
      return outcome ? "the precision, math and device of its caller"
                     : "a precision, math or device of its own";
    case Kind::is_timed: return outcome ? "timed by itself" : "not timed by itself";
    case Kind::has_company: return outcome ? "several threads" : "one thread";
    case Kind::lies_at: return relation("keeps its distance from ", "has moved against ");
    case Kind::same_extent: return relation("is as long as ", "is not as long as ");
    case Kind::has_contents: return outcome ? "constant contents" : "other contents";
    case Kind::call_shape: return describe_call(slots.call());
    case Kind::has_type: return describe_type(slots[guard.subject]);
    case Kind::has_keys: return describe_keys(slots[guard.subject]);
    case Kind::is_temporary: return outcome ? "a temporary" : "no temporary";
    case Kind::is_writeable: return outcome ? "writeable" : "read-only";
    case Kind::stores_plainly: return (outcome ? "stores ." : "intercepts .") + to_utf8(guard.object);
    case Kind::builds_plain_tuples: return outcome ? "a plain named tuple" : "no plain named tuple";
    case Kind::builds_plain_objects: return outcome ? "a plain class" : "no plain class";
    case Kind::is_subclass: return relation("derives from ", "does not derive from ");
    case Kind::is_same: return relation("is ", "is not ");
    case Kind::shares_attributes: return relation("shares attributes with ", "shares no attributes with ");
    case Kind::shares_globals: return outcome ? "has the globals of the loop" : "has other globals";
    case Kind::shares_memory: return relation("may overlap ", "lies apart from ");
    case Kind::any_share_attributes:
      return fmt::format("among {} objects, {} share attributes", guard.group.size(),
                         outcome ? "some" : "none");
    case Kind::any_share_memory:
      return fmt::format("among {} arrays, {} a written one", guard.group.size(),
                         outcome ? "some may overlap" : "none overlaps");
    default: return describe(slots[guard.subject]);
  }
}

}  // namespace jitscope::python
