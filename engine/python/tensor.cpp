#include "engine/python/tensor.h"

#include "engine/python/sparse_objects.h"

namespace jitscope::python {

bool can_be_payload(PyObject* object) {
  if (PyArray_CheckExact(object)) return dtype_from_number(PyArray_TYPE(as_array(object))).has_value();
  if (!PyArray_IsScalar(object, Generic)) return sparse_format_of(object).has_value();
  const py::object descriptor = owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object)));
  const auto* raw = reinterpret_cast<PyArray_Descr*>(descriptor.ptr());
  return Py_IS_TYPE(object, raw->typeobj) && dtype_from_number(raw->type_num).has_value();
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
