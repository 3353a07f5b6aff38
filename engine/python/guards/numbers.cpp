#include "engine/python/guards/numbers.h"

#include <array>
#include <cmath>
#include <cstring>

#include "engine/core/scalar.h"

namespace jitscope::python {
namespace {

/// Anything else, such as KeyboardInterrupt in a long multiplication, belongs to the program.
PyObject* without_arithmetic_error() {
  for (PyObject* expected : {PyExc_ArithmeticError, PyExc_ValueError, PyExc_TypeError}) {
    if (PyErr_ExceptionMatches(expected) == 0) continue;
    PyErr_Clear();
    return nullptr;
  }
  throw py::error_already_set();
}

}  // namespace

PyObject* compute_number(PyObject* function, PyObject* first, PyObject* second) {
  const std::array arguments{first, second};
  PyObject* result = PyObject_Vectorcall(function, arguments.data(), second == nullptr ? 1 : 2, nullptr);
  return result != nullptr ? result : without_arithmetic_error();
}

PyObject* number_as_scalar(PyObject* number, DType dtype) {
  const py::object descriptor = descriptor_of(dtype);
  auto* raw = reinterpret_cast<PyArray_Descr*>(descriptor.ptr());
  Scalar item{dtype};
  if (is_inexact(dtype)) {
    const double value = PyFloat_AsDouble(number);
    if (PyErr_Occurred() != nullptr) return without_arithmetic_error();
    item = Scalar::of(dtype, value);
    if (std::isinf(item.as_double()) && !std::isinf(value)) return nullptr;
  } else if (PyArray_Pack(raw, &item.bits, number) < 0) {
    return without_arithmetic_error();
  }
  std::array words{item.bits, item.high_bits};
  return owned(PyArray_Scalar(words.data(), raw, nullptr)).release().ptr();
}

bool is_same_inexact_scalar(PyObject* left, PyObject* right) {
  if (!PyArray_IsScalar(left, Inexact) || !PyArray_CheckAnyScalarExact(left)) return false;
  const py::object descriptor = owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(left)));
  const auto dtype = dtype_from_number(reinterpret_cast<PyArray_Descr*>(descriptor.ptr())->type_num);
  // Every NumPy number keeps its value straight after the object header.
  return dtype && std::memcmp(left + 1, right + 1, item_bytes(*dtype)) == 0;
}

}  // namespace jitscope::python
