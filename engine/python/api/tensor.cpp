#include "engine/python/api/tensor.h"

#include "engine/python/api/sparse_objects.h"

namespace jitscope::python {

namespace {

/// Long long has no kernels, but is one of the same dtypes to a program.
bool is_tensor_dtype(int type_number) {
  return dtype_from_number(type_number) || type_number == NPY_LONGLONG || type_number == NPY_ULONGLONG;
}

}  // namespace

bool can_be_payload(PyObject* object) {
  if (PyArray_CheckExact(object)) return is_tensor_dtype(PyArray_TYPE(as_array(object)));
  // For a sparse matrix `*` is another op, which a tensor could not tell from `np.multiply`.
  if (!PyArray_IsScalar(object, Generic)) return sparse_format_of(object) && !is_sparse_matrix(object);
  const py::object descriptor = owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object)));
  const auto* raw = reinterpret_cast<PyArray_Descr*>(descriptor.ptr());
  return Py_IS_TYPE(object, raw->typeobj) && is_tensor_dtype(raw->type_num);
}

py::object new_tensor(py::handle payload) {
  PyTypeObject* type = sparse_format_of(payload.ptr()) == SparseFormat::rows ? tensor_classes.row_tensor
                                                                             : tensor_classes.tensor;
  py::object tensor = owned(type->tp_alloc(type, 0));
  // A payload holds only numbers, so the collector need not visit it.
  if (PyType_IS_GC(type)) PyObject_GC_UnTrack(tensor.ptr());
  reinterpret_cast<TensorObject*>(tensor.ptr())->payload = Py_NewRef(payload.ptr());
  return tensor;
}

}  // namespace jitscope::python
