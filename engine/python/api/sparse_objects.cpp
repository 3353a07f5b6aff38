#include "engine/python/api/sparse_objects.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace jitscope::python {
namespace {

struct SparseClass {
  std::string_view name;
  const char* module;
  SparseFormat format;
};

constexpr auto sparse_classes = std::to_array<SparseClass>({
    {"csr_array", "scipy.sparse._csr", SparseFormat::csr},
    {"csr_matrix", "scipy.sparse._csr", SparseFormat::csr},
    {"coo_array", "scipy.sparse._coo", SparseFormat::coo},
    {"coo_matrix", "scipy.sparse._coo", SparseFormat::coo},
    {"Rows", "jitscope._sparse", SparseFormat::rows},
});

/// By format, then by part.
constexpr std::array<std::array<const char*, 4>, 3> part_names{{{"_shape", "data", "indptr", "indices"},
                                                                {"_shape", "data", "coords", "coords"},
                                                                {"_shape", "values", "indices", "indices"}}};

bool fits_extent(npy_intp extent, npy_intp wanted) {
  return wanted == ArrayFacts::any_extent ? extent >= 2 : extent == wanted;
}

}  // namespace

std::optional<SparseFormat> sparse_format_of(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) == 0) return std::nullopt;
  static std::array<PyTypeObject*, sparse_classes.size()> seen{};
  if (const auto* known = std::ranges::find(seen, type); known != seen.end()) {
    return sparse_classes[known - seen.begin()].format;
  }
  const auto* row = std::ranges::find(sparse_classes, std::string_view(type->tp_name), &SparseClass::name);
  PyObject* module =
      row == sparse_classes.end() ? nullptr : PyDict_GetItemString(type->tp_dict, "__module__");
  if (module == nullptr || !PyUnicode_Check(module) ||
      PyUnicode_CompareWithASCIIString(module, row->module) != 0) {
    return std::nullopt;
  }
  Py_INCREF(type);
  seen[row - sparse_classes.begin()] = type;
  return row->format;
}

PyObject* sparse_part(PyObject* object, SparsePart part) {
  const SparseFormat format = sparse_format_of(object).value();
  static std::array<std::array<PyObject*, 4>, 3> names{};
  PyObject*& name = names[static_cast<size_t>(format)][static_cast<size_t>(part)];
  if (name == nullptr) {
    name = PyUnicode_InternFromString(part_names[static_cast<size_t>(format)][static_cast<size_t>(part)]);
  }
  auto found = py::reinterpret_steal<py::object>(PyObject_GenericGetAttr(object, name));
  if (!found) PyErr_Clear();
  if (!found || format != SparseFormat::coo || part < SparsePart::first_indices) return found.release().ptr();
  const bool is_pair = PyTuple_CheckExact(found.ptr()) && PyTuple_GET_SIZE(found.ptr()) == 2;
  return is_pair ? Py_NewRef(PyTuple_GET_ITEM(found.ptr(), part == SparsePart::first_indices ? 0 : 1))
                 : nullptr;
}

bool has_extents(PyObject* object, const ArrayFacts& facts) {
  if (!PyTuple_CheckExact(object) || PyTuple_GET_SIZE(object) != std::ssize(facts.shape)) return false;
  for (size_t axis = 0; axis < facts.shape.size(); ++axis) {
    PyObject* item = PyTuple_GET_ITEM(object, axis);
    constexpr Py_ssize_t longest = Py_ssize_t{1} << 31;
    const Py_ssize_t extent = PyLong_CheckExact(item) ? PyNumber_AsSsize_t(item, nullptr) : -1;
    // Two longer ones could multiply past 64 bits.
    if (extent < 0 || extent > longest || !fits_extent(extent, facts.shape[axis])) return false;
  }
  return true;
}

bool has_items(PyObject* object, const ArrayFacts& facts) {
  if (!PyArray_CheckExact(object)) return false;
  PyArrayObject* array = as_array(object);
  if (PyArray_TYPE(array) != facts.type_number || PyArray_NDIM(array) != std::ssize(facts.shape)) {
    return false;
  }
  for (int axis = 1; axis < PyArray_NDIM(array); ++axis) {
    if (!fits_extent(PyArray_DIM(array, axis), facts.shape[axis])) return false;
  }
  return PyArray_IS_C_CONTIGUOUS(array) && is_plain_array(array);
}

}  // namespace jitscope::python
