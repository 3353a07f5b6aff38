#include "engine/python/eager/tensor_type.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <unordered_map>

#include "engine/python/api/imports.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/api/tensor.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/eager/executor.h"
#include "engine/python/eager/host_ops.h"
#include "engine/python/eager/payloads.h"
#include "engine/python/execution/transfers.h"

namespace jitscope::python {
namespace {

template <class Body>
PyObject* for_python(const Body& body) {
  try {
    return body().release().ptr();
  } catch (const std::exception&) {
    return set_python_error();
  }
}

int as_status(PyObject* result) {
  Py_XDECREF(result);
  return result == nullptr ? -1 : 0;
}

template <class... Operands>
py::object execute_on(const Op& op, Operands*... operands) {
  const std::array arguments{operands...};
  return execute(op, {Py_None, arguments.data(), arguments.size(), nullptr});
}

template <Operator symbol, bool in_place = false>
PyObject* binary(PyObject* left, PyObject* right) {
  return for_python([&] { return execute_on(Op::of_operator(symbol, in_place), left, right); });
}

template <Operator symbol>
PyObject* unary(PyObject* self) {
  return for_python([&] { return execute_on(Op::of_operator(symbol, false), self); });
}

template <bool in_place>
PyObject* raise_to(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary<Operator::power, in_place>(base, exponent)
                            : Py_NewRef(Py_NotImplemented);
}

PyObject* divide_with_remainder(PyObject* left, PyObject* right) {
  return for_python([&] {
    const py::object divmod = import_module("builtins").attr("divmod");
    const std::array arguments{left, right};
    return execute(Op::of_function(divmod), {divmod.ptr(), arguments.data(), arguments.size(), nullptr});
  });
}

PyObject* compare(PyObject* self, PyObject* other, int comparison) {
  static_assert(Py_LT == 0 &&
                Py_GE == static_cast<int>(Operator::greater_equal) - static_cast<int>(Operator::less));
  const auto symbol = static_cast<Operator>(static_cast<int>(Operator::less) + comparison);
  return for_python([&] { return execute_on(Op::of_operator(symbol, false), self, other); });
}

bool is_basic_part(PyObject* part) {
  if (is_tensor(part)) part = payload_of(part);
  return PyLong_CheckExact(part) || PySlice_Check(part) || part == Py_None || part == Py_Ellipsis ||
         PyArray_IsScalar(part, Integer);
}

bool is_basic(PyObject* index) {
  if (!PyTuple_CheckExact(index)) return is_basic_part(index);
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(index), PyTuple_GET_SIZE(index)), is_basic_part);
}

/// NumPy's shuffles swap the items of what is no ndarray by `x[i], x[j] = x[j], x[i]`, which a view would
/// spoil. They follow neither of NumPy's protocols, so only the address of their code gives them away.
bool is_in_numpy_random(const void* caller) {
  static auto& known = *new std::unordered_map<const void*, bool>;
  const auto [found, is_new] = known.try_emplace(caller);
  if (Dl_info library; is_new && dladdr(caller, &library) != 0 && library.dli_fname != nullptr) {
    found->second = std::string_view(library.dli_fname).find("/numpy/random/") != std::string_view::npos;
  }
  return found->second;
}

py::object load_row(PyObject* self, PyObject* position, const void* caller) {
  const py::object row = execute_on(Op::of_subscript(Subscript::index), self, position);
  return is_in_numpy_random(caller) ? row.attr("copy")() : row;
}

PyObject* load_subscript(PyObject* self, PyObject* index) {
  const void* caller = __builtin_return_address(0);
  return for_python([&] {
    if (PyLong_CheckExact(index)) return load_row(self, index, caller);
    return execute_on(Op::of_subscript(is_basic(index) ? Subscript::index : Subscript::gather), self, index);
  });
}

PyObject* load_position(PyObject* self, Py_ssize_t position) {
  const void* caller = __builtin_return_address(0);
  return for_python([&] { return load_row(self, py::int_(position).ptr(), caller); });
}

/// As after `t[1:] += x`, which assigns a view to itself.
bool is_same_view(PyArrayObject* view, PyObject* value) {
  if (!is_tensor(value) || !PyArray_CheckExact(payload_of(value))) return false;
  PyArrayObject* other = as_array(payload_of(value));
  const int rank = PyArray_NDIM(view);
  return PyArray_DATA(view) == PyArray_DATA(other) && PyArray_DESCR(view) == PyArray_DESCR(other) &&
         PyArray_ISWRITEABLE(view) && PyArray_SAMESHAPE(view, other) &&
         std::equal(PyArray_STRIDES(view), PyArray_STRIDES(view) + rank, PyArray_STRIDES(other));
}

bool is_one_number(PyObject* value) {
  return PyArray_IsAnyScalar(is_tensor(value) ? payload_of(value) : value);
}

int store_subscript(PyObject* self, PyObject* index, PyObject* value) {
  if (value == nullptr) return PyObject_DelItem(payload_of(self), index);
  return as_status(for_python([&]() -> py::object {
    if (!is_basic(index) || !PyArray_CheckExact(payload_of(self))) {
      return execute_on(Op::of_subscript(Subscript::scatter), self, index, value);
    }
    // The host makes the view, so that one kernel serves every slice.
    const VectorCall selection{Py_None, &index, 1, nullptr};
    const Payloads plain(selection);
    py::object view = owned(PyObject_GetItem(payload_of(self), plain.call().arguments[0]));
    if (!PyArray_CheckExact(view.ptr()) && mirror_of(payload_of(self)) != nullptr && is_one_number(value)) {
      view = view_of_item(payload_of(self), plain.call().arguments[0]);
    }
    if (!PyArray_CheckExact(view.ptr())) {
      return execute_on(Op::of_subscript(Subscript::set_item), self, index, value);
    }
    if (is_same_view(as_array(view), value)) return py::none();
    return execute_on(Op::of_subscript(Subscript::assign), view.ptr(), Py_Ellipsis, value);
  }));
}

PyObject* iterate_over(PyObject* self) {
  PyObject* payload = payload_of(self);
  return PyArray_CheckExact(payload) && PyArray_NDIM(as_array(payload)) > 0 ? PySeqIter_New(self)
                                                                            : PyObject_GetIter(payload);
}

/// With its items up to date on the host; null with an error set if they cannot be fetched.
PyObject* readable_payload(PyObject* self) {
  try {
    if (residents_alive > 0) fetch_for_reading(payload_of(self));
    return payload_of(self);
  } catch (const std::exception&) {
    return set_python_error();
  }
}

int has_item(PyObject* self, PyObject* item) {
  if (is_tensor(item)) item = readable_payload(item);
  return item == nullptr || readable_payload(self) == nullptr ? -1
                                                              : PySequence_Contains(payload_of(self), item);
}

int is_true(PyObject* self) {
  return readable_payload(self) == nullptr ? -1 : PyObject_IsTrue(payload_of(self));
}

template <auto function>
auto of_payload(PyObject* self) {
  return function(payload_of(self));
}

template <auto function>
PyObject* of_items(PyObject* self) {
  return readable_payload(self) == nullptr ? nullptr : function(payload_of(self));
}

PyObject* call_method(PyObject* capsule, PyObject* const* arguments, Py_ssize_t positional, PyObject* names) {
  if (positional == 0) return PyErr_Format(PyExc_TypeError, "a method of a tensor needs that tensor");
  const Op& op = *static_cast<const Op*>(PyCapsule_GetPointer(capsule, nullptr));
  return for_python(
      [&] { return execute(op, {Py_None, arguments, static_cast<size_t>(positional), names}); });
}

/// `member` is the payload's own method of that name.
py::handle unbound_method(py::handle member, py::handle name) {
  static auto& known = *new std::unordered_map<PyObject*, std::pair<PyMethodDef, py::handle>>;
  if (const auto found = known.find(member.ptr()); found != known.end()) return found->second.second;
  const Op& op = Op::of_method(to_utf8(name));
  auto& [definition, function] = known[member.inc_ref().ptr()];
  definition = {op.name.c_str(), as_c_function(call_method), METH_FASTCALL | METH_KEYWORDS, nullptr};
  const py::object capsule = owned(PyCapsule_New(const_cast<Op*>(&op), nullptr, nullptr));
  return function = owned(PyCFunction_New(&definition, capsule.ptr())).release();
}

/// NumPy's private protocols must not reach past the tensor.
bool is_payloads(PyObject* self, PyObject* name) {
  return PyUnicode_Check(name) && _PyType_Lookup(Py_TYPE(self), name) == nullptr &&
         PyUnicode_GET_LENGTH(name) > 0 && PyUnicode_READ_CHAR(name, 0) != '_';
}

PyObject* get_attribute(PyObject* self, PyObject* name) {
  if (!is_payloads(self, name)) return PyObject_GenericGetAttr(self, name);
  return for_python([&] {
    PyObject* member = _PyType_Lookup(Py_TYPE(payload_of(self)), name);
    if (member != nullptr && (Py_IS_TYPE(member, &PyMethodDescr_Type) || PyFunction_Check(member))) {
      return owned(PyMethod_New(unbound_method(member, name).ptr(), self));
    }
    const VectorCall access{Py_None, &self, 1, nullptr};
    if (mirror_of(payload_of(self)) != nullptr) {
      const std::string text = to_utf8(name);
      if (text == "flat" || text == "data" || text == "ctypes") move_to_host(payload_of(self));
    }
    return Payloads(access).wrapped(py::getattr(payload_of(self), name));
  });
}

int set_attribute(PyObject* self, PyObject* name, PyObject* value) {
  if (!is_payloads(self, name)) return PyObject_GenericSetAttr(self, name, value);
  if (value == nullptr) return PyObject_DelAttr(payload_of(self), name);
  return as_status(for_python([&] {
    PyObject* plain = is_tensor(value) ? payload_of(value) : value;
    // An array copies what it is given, but a sparse one keeps it.
    (PyArray_CheckExact(payload_of(self)) ? fetch_for_reading : move_to_host)(plain);
    if (PyUnicode_CompareWithASCIIString(name, "shape") != 0) fetch_for_writing(payload_of(self));
    py::setattr(payload_of(self), name, plain);
    return py::none();
  }));
}

/// An array's operator reaches a tensor as a ufunc, but sparse arrays have only operators. Null for the rest.
const Op* sparse_operator(const Op& ufunc, const VectorCall& call) {
  if (call.positional != 2 || !is_tensor(call.arguments[1])) return nullptr;
  const std::optional<SparseFormat> format = sparse_format_of(payload_of(call.arguments[1]));
  const bool in_place = call.keywords() == 1 && call.arguments[2] == call.arguments[0] &&
                        format == SparseFormat::rows && PyArray_CheckExact(call.arguments[0]);
  if (!format || (call.keywords() > 0 && !in_place)) return nullptr;
  for (const Operator symbol : {Operator::add, Operator::subtract, Operator::multiply, Operator::matmul}) {
    if (ufunc.name == info_of(symbol).ufunc) return &Op::of_operator(symbol, in_place);
  }
  return nullptr;
}

PyObject* array_ufunc(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t positional,
                      PyObject* names) {
  if (positional < 2 || !Py_IS_TYPE(arguments[0], &PyUFunc_Type) || !PyUnicode_Check(arguments[1])) {
    return PyErr_Format(PyExc_TypeError,
                        "__array_ufunc__ takes a ufunc, the name of its method, and the inputs");
  }
  return for_python([&] {
    VectorCall call{arguments[0], arguments + 2, static_cast<size_t>(positional - 2), names};
    const Op& op = PyUnicode_CompareWithASCIIString(arguments[1], "__call__") == 0
                       ? Op::of_function(call.callable)
                       : Op::of_ufunc_method(call.callable, to_utf8(arguments[1]));
    std::vector<PyObject*> changed;
    const auto replace = [&](size_t position, PyObject* value) {
      if (changed.empty()) changed.assign(call.arguments, call.arguments + call.size());
      changed[position] = value;
      call.arguments = changed.data();
    };
    for (size_t position = call.positional; position < call.size(); ++position) {
      PyObject* value = call.arguments[position];
      const bool is_out =
          PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, position - call.positional), "out") == 0;
      if (is_out && PyTuple_Check(value) && PyTuple_GET_SIZE(value) == 1) {
        replace(position, PyTuple_GET_ITEM(value, 0));
      }
    }
    if (const Op* instead = sparse_operator(op, call)) {
      return execute_on(*instead, call.arguments[0], call.arguments[1]);
    }
    // A ufunc would take one of SciPy's arrays for a single object. What `at` writes must stay as it is.
    std::vector<py::object> made_dense;
    for (size_t position = op.name.ends_with(".at") ? 1 : 0; position < call.positional; ++position) {
      const py::handle input = call.arguments[position];
      if (!is_tensor(input.ptr()) || !is_from_scipy(payload_of(input.ptr()))) continue;
      replace(position, made_dense.emplace_back(input.attr("toarray")()).ptr());
    }
    return execute(op, call);
  });
}

PyObject* array_function(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 4 || !PyTuple_Check(arguments[2]) || !PyDict_Check(arguments[3])) {
    return PyErr_Format(PyExc_TypeError, "__array_function__ takes a function, types, a tuple and a dict");
  }
  return for_python([&] {
    const FlatCall flat(arguments[0], arguments[2], arguments[3]);
    return execute(Op::of_function(arguments[0]), flat.call());
  });
}

void free_tensor(PyObject* self) {
  Py_XDECREF(payload_of(self));
  Py_TYPE(self)->tp_free(self);
}

PyNumberMethods describe_numbers() {
  using enum Operator;
  PyNumberMethods numbers{};
  const auto both = []<Operator symbol>(binaryfunc& plain, binaryfunc& in_place) {
    plain = binary<symbol>;
    in_place = binary<symbol, true>;
  };
  both.operator()<add>(numbers.nb_add, numbers.nb_inplace_add);
  both.operator()<subtract>(numbers.nb_subtract, numbers.nb_inplace_subtract);
  both.operator()<multiply>(numbers.nb_multiply, numbers.nb_inplace_multiply);
  both.operator()<divide>(numbers.nb_true_divide, numbers.nb_inplace_true_divide);
  both.operator()<floor_divide>(numbers.nb_floor_divide, numbers.nb_inplace_floor_divide);
  both.operator()<remainder>(numbers.nb_remainder, numbers.nb_inplace_remainder);
  both.operator()<matmul>(numbers.nb_matrix_multiply, numbers.nb_inplace_matrix_multiply);
  both.operator()<shift_left>(numbers.nb_lshift, numbers.nb_inplace_lshift);
  both.operator()<shift_right>(numbers.nb_rshift, numbers.nb_inplace_rshift);
  both.operator()<bit_and>(numbers.nb_and, numbers.nb_inplace_and);
  both.operator()<bit_or>(numbers.nb_or, numbers.nb_inplace_or);
  both.operator()<bit_xor>(numbers.nb_xor, numbers.nb_inplace_xor);
  numbers.nb_power = raise_to<false>;
  numbers.nb_inplace_power = raise_to<true>;
  numbers.nb_divmod = divide_with_remainder;
  numbers.nb_negative = unary<negative>;
  numbers.nb_positive = unary<positive>;
  numbers.nb_invert = unary<invert>;
  numbers.nb_absolute = unary<absolute>;
  numbers.nb_bool = is_true;
  numbers.nb_int = of_items<PyNumber_Long>;
  numbers.nb_float = of_items<PyNumber_Float>;
  numbers.nb_index = of_items<PyNumber_Index>;
  return numbers;
}

PyTypeObject describe_tensor_type() {
  static PyNumberMethods numbers = describe_numbers();
  static PyMappingMethods mapping{of_payload<PyObject_Size>, load_subscript, store_subscript};
  static PySequenceMethods sequence{
      .sq_length = of_payload<PyObject_Size>, .sq_item = load_position, .sq_contains = has_item};
  static std::array<PyMethodDef, 3> methods{
      {{"__array_ufunc__", as_c_function(array_ufunc), METH_FASTCALL | METH_KEYWORDS, nullptr},
       {"__array_function__", as_c_function(array_function), METH_FASTCALL, nullptr},
       {}}};
  // Both are only for reading, and the items of the second may be stale.
  static std::array<PyGetSetDef, 3> properties{
      {{"_payload", [](PyObject* self, void* /*unused*/) { return Py_XNewRef(readable_payload(self)); }},
       {"_outline", [](PyObject* self, void* /*unused*/) { return Py_NewRef(payload_of(self)); }},
       {}}};
  PyTypeObject type{PyVarObject_HEAD_INIT(nullptr, 0)};
  type.tp_name = "jitscope._engine.TensorBase";
  type.tp_basicsize = sizeof(TensorObject);
  type.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  type.tp_dealloc = free_tensor;
  type.tp_as_number = &numbers;
  type.tp_as_mapping = &mapping;
  type.tp_as_sequence = &sequence;
  type.tp_richcompare = compare;
  type.tp_hash = of_payload<PyObject_Hash>;
  type.tp_str = of_items<PyObject_Str>;
  type.tp_iter = iterate_over;
  type.tp_getattro = get_attribute;
  type.tp_setattro = set_attribute;
  type.tp_methods = methods.data();
  type.tp_getset = properties.data();
  return type;
}

}  // namespace

py::handle tensor_base_type() {
  static PyTypeObject type = describe_tensor_type();
  if (PyType_Ready(&type) < 0) throw py::error_already_set();
  return reinterpret_cast<PyObject*>(&type);
}

}  // namespace jitscope::python
