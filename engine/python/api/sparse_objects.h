#pragma once

#include <optional>

#include "engine/graph/graph.h"
#include "engine/python/api/array_facts.h"

/// SciPy's CSR and COO arrays, and the payload of a RowTensor, as guards see them. None of it imports SciPy.
namespace jitscope::python {

/// Nothing for any other object, subclasses included.
std::optional<SparseFormat> sparse_format_of(PyObject* object);
inline bool is_from_scipy(PyObject* object) {
  return sparse_format_of(object).value_or(SparseFormat::rows) != SparseFormat::rows;
}

/// Of an object with a sparse format: whether it is one of SciPy's older matrices.
inline bool is_sparse_matrix(PyObject* object) {
  return std::string_view(Py_TYPE(object)->tp_name).ends_with("matrix");
}

/// The shape of a RowTensor has only its first extent; its values have the rest.
enum class SparsePart : uint8_t { shape, values, first_indices, second_indices };

/// A new reference, or null. The object must have a sparse format.
PyObject* sparse_part(PyObject* object, SparsePart part);
/// Whether it is a tuple of these extents.
bool has_extents(PyObject* object, const ArrayFacts& facts);
/// Whether it is a C-ordered array with these facts, whatever its first extent.
bool has_items(PyObject* object, const ArrayFacts& facts);

}  // namespace jitscope::python
