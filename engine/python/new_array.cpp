#include "engine/python/new_array.h"

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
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

PyObject* make_array(const ArraySpec& spec, void* data, int flags) {
  return PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(spec.type_number),
                              static_cast<int>(spec.shape.size()), spec.shape.data(), spec.strides.data(),
                              data, flags, nullptr);
}

}  // namespace

ArraySpec ArraySpec::of(const Value& value) {
  const Layout& layout = value.layout;
  if (layout.rank() > NPY_MAXDIMS) throw Unsupported("an array has more axes than NumPy allows");
  return {type_number_of(value.dtype), values_of(layout.shape), values_of(layout.strides),
          layout.offset.value(), (product(layout.shape) * item_bytes(value.dtype)).value()};
}

PyObject* new_array(const ArraySpec& spec) {
  if (spec.bytes < pooled_from_bytes) return make_array(spec, nullptr, 0);
  PyObject* previous = PyDataMem_SetHandler(pool_handler());
  if (previous == nullptr) return nullptr;
  PyObject* array = make_array(spec, nullptr, 0);
  const py::error_scope keeps_the_error;
  Py_XDECREF(PyDataMem_SetHandler(previous));
  Py_DECREF(previous);
  return array;
}

PyObject* new_view(const ArraySpec& spec, PyObject* base) {
  PyArrayObject* owner = as_array(base);
  PyObject* view =
      make_array(spec, PyArray_BYTES(owner) + spec.offset, PyArray_FLAGS(owner) & NPY_ARRAY_WRITEABLE);
  if (view != nullptr && PyArray_SetBaseObject(as_array(view), Py_NewRef(base)) < 0) Py_CLEAR(view);
  return view;
}

}  // namespace jitscope::python
