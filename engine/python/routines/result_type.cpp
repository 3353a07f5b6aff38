#include "engine/python/routines/result_type.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "engine/python/api/array_facts.h"

namespace jitscope::python {
namespace {

bool lies_dense_in(PyArrayObject* array, const Axes& order) {
  npy_intp stride = PyArray_ITEMSIZE(array);
  for (const size_t axis : std::views::reverse(order)) {
    const npy_intp extent = PyArray_DIM(array, static_cast<int>(axis));
    if (extent > 1 && PyArray_STRIDE(array, static_cast<int>(axis)) != stride) {
      return PyArray_SIZE(array) == 0;
    }
    stride *= extent;
  }
  return true;
}

PyTypeObject* scalar_class_of(DType dtype) {
  if (dtype == DType::float64) return &PyDoubleArrType_Type;
  PyArray_Descr* descriptor = PyArray_DescrFromType(type_number_of(dtype));
  Py_DECREF(descriptor);  // NumPy keeps its own dtypes for ever.
  return descriptor->typeobj;
}

bool is_number_of(DType dtype, PyObject* object) {
  if (dtype == DType::boolean) return PyBool_Check(object);
  if (dtype == DType::float64) return PyFloat_CheckExact(object);
  int overflow = 0;
  if (PyLong_CheckExact(object)) PyLong_AsLongLongAndOverflow(object, &overflow);
  return PyLong_CheckExact(object) && overflow == 0;
}

}  // namespace

std::optional<ResultType> ResultType::of(PyObject* object) {
  for (const DType dtype : {DType::boolean, DType::int64, DType::float64}) {
    if (is_number_of(dtype, object)) return ResultType{Kind::number, dtype};
  }
  for (const DTypeInfo& each : dtype_table) {
    if (Py_IS_TYPE(object, scalar_class_of(each.dtype))) return ResultType{Kind::scalar, each.dtype};
  }
  if (!PyArray_CheckExact(object)) return std::nullopt;
  PyArrayObject* array = as_array(object);
  const std::optional<DType> dtype = dtype_from_number(PyArray_TYPE(array));
  if (!dtype) return std::nullopt;
  ResultType type{Kind::array, *dtype, c_order(PyArray_NDIM(array))};
  if (!lies_dense_in(array, type.order)) {
    std::ranges::stable_sort(type.order, std::greater(),
                             [&](size_t axis) { return PyArray_STRIDE(array, static_cast<int>(axis)); });
  }
  return type.describes(object) ? std::optional(type) : std::nullopt;
}

bool ResultType::describes(PyObject* object) const {
  if (kind == Kind::number) return is_number_of(dtype, object);
  if (kind == Kind::scalar) return Py_IS_TYPE(object, scalar_class_of(dtype));
  if (!PyArray_CheckExact(object)) return false;
  PyArrayObject* array = as_array(object);
  return PyArray_TYPE(array) == type_number_of(dtype) && is_plain_array(array) &&
         PyArray_ISWRITEABLE(array) && PyArray_NDIM(array) == std::ssize(order) &&
         lies_dense_in(array, order) && has_memory_of_its_own(array);
}

bool ResultType::describes_item(PyObject* object) const {
  if (!describes(object)) return false;
  if (!is_inexact(dtype)) return true;
  if (dtype == DType::float64) return !std::isnan(PyFloat_AS_DOUBLE(object));
  return owned(PyObject_RichCompare(object, object, Py_EQ)).cast<bool>();
}

void ResultType::copy_items(PyObject* object, char* destination) const {
  if (kind == Kind::array) {
    const size_t bytes = PyArray_NBYTES(as_array(object));
    if (bytes > 0) std::memcpy(destination, PyArray_DATA(as_array(object)), bytes);
  } else if (kind == Kind::scalar) {
    // A scalar keeps its value straight after the object header.
    std::memcpy(destination, object + 1, item_bytes(dtype));
  } else if (dtype == DType::boolean) {
    *destination = object == Py_True ? 1 : 0;
  } else if (dtype == DType::int64) {
    *reinterpret_cast<int64_t*>(destination) = PyLong_AsLongLong(object);
  } else {
    *reinterpret_cast<double*>(destination) = PyFloat_AS_DOUBLE(object);
  }
}

}  // namespace jitscope::python
