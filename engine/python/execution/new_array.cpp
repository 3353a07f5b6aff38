#include "engine/python/execution/new_array.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/core/memory_pool.h"

namespace jitscope::python {
namespace {

/// From here, malloc may give freed memory back to the system, and each call would fault it in again.
constexpr npy_intp pooled_from_bytes = 128 << 10;

void* pool_malloc(void* /*context*/, size_t bytes) { return MemoryPool::shared().allocate(bytes); }

void pool_free(void* /*context*/, void* block, size_t /*bytes*/) { MemoryPool::shared().release(block); }

void* pool_calloc(void* context, size_t count, size_t item) {
  void* block = pool_malloc(context, count * item);
  return block == nullptr ? nullptr : std::memset(block, 0, count * item);
}

void* pool_realloc(void* context, void* block, size_t bytes) {
  void* moved = pool_malloc(context, bytes);
  if (moved == nullptr || block == nullptr) return moved;
  std::memcpy(moved, block, std::min(bytes, MemoryPool::capacity(block)));
  MemoryPool::shared().release(block);
  return moved;
}

PyObject* pool_handler() {
  static PyDataMem_Handler handler{
      "jitscope_pool", 1, {nullptr, pool_malloc, pool_calloc, pool_realloc, pool_free}};
  static PyObject* const capsule = PyCapsule_New(&handler, "mem_handler", nullptr);
  return capsule;
}

/// A layout in the form that NumPy takes it.
struct ArraySpec {
  DType dtype;
  int rank;
  std::array<npy_intp, NPY_MAXDIMS> shape;
  std::array<npy_intp, NPY_MAXDIMS> strides;
  npy_intp bytes;

  ArraySpec(const Value& value, char* const* memory)
      : dtype(value.dtype), rank(static_cast<int>(value.layout.rank())), bytes(item_bytes(dtype)) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = value.layout.shape[axis].evaluate(memory);
      strides[axis] = value.layout.strides[axis].evaluate(memory);
      bytes *= shape[axis];
    }
  }

  PyObject* make(void* data, int flags) const {
    return PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(type_number_of(dtype)), rank,
                                shape.data(), data == nullptr && bytes == 0 ? nullptr : strides.data(), data,
                                flags, nullptr);
  }
};

}  // namespace

PyObject* new_array(const Value& value, char* const* memory) {
  const ArraySpec spec(value, memory);
  if (spec.bytes < pooled_from_bytes) return spec.make(nullptr, 0);
  PyObject* previous = PyDataMem_SetHandler(pool_handler());
  if (previous == nullptr) return nullptr;
  PyObject* array = spec.make(nullptr, 0);
  const py::error_scope keeps_the_error;
  Py_XDECREF(PyDataMem_SetHandler(previous));
  Py_DECREF(previous);
  return array;
}

PyObject* new_view(const Value& value, char* const* memory, PyObject* base) {
  PyArrayObject* owner = as_array(base);
  PyObject* view = ArraySpec(value, memory)
                       .make(PyArray_BYTES(owner) + value.layout.offset.evaluate(memory),
                             value.is_read_only ? 0 : PyArray_FLAGS(owner) & NPY_ARRAY_WRITEABLE);
  if (view != nullptr && PyArray_SetBaseObject(as_array(view), Py_NewRef(base)) < 0) Py_CLEAR(view);
  return view;
}

PyObject* new_borrowed_array(const Value& value, char* const* memory, bool is_writeable) {
  return ArraySpec(value, memory)
      .make(memory[value.root] + value.layout.offset.evaluate(memory),
            is_writeable ? NPY_ARRAY_WRITEABLE : 0);
}

py::object new_scalar(const Value& value, char* const* memory, bool as_python_number) {
  char* item = memory[value.root] + value.layout.offset.evaluate(memory);
  if (!as_python_number) {
    return owned(
        PyArray_Scalar(item, reinterpret_cast<PyArray_Descr*>(descriptor_of(value.dtype).ptr()), nullptr));
  }
  if (value.dtype == DType::boolean) return py::bool_(*item != 0);
  if (value.dtype == DType::int64) return py::int_(*reinterpret_cast<int64_t*>(item));
  return py::float_(*reinterpret_cast<double*>(item));
}

}  // namespace jitscope::python
