#include "engine/python/bytecode/code_identity.h"

#include <fmt/format.h>

#include "engine/core/hash.h"

namespace jitscope::python {
namespace {

uint64_t hash_of_constant(py::handle constant) {
  PyObject* raw = constant.ptr();
  if (PyCode_Check(raw)) {
    return hash_of(hash_of_constant(constant.attr("co_code")), hash_of_constant(constant.attr("co_names")),
                   hash_of_constant(constant.attr("co_consts")));
  }
  if (PyBytes_CheckExact(raw)) return hash_of(constant.cast<std::string_view>());
  if (PyUnicode_CheckExact(raw)) return hash_of(to_utf8(constant));
  if (PyLong_CheckExact(raw)) return hash_of(to_utf8(owned(PyNumber_ToBase(raw, 16))));
  if (PyTuple_CheckExact(raw) || PyFrozenSet_CheckExact(raw)) {
    // The order of a set changes from run to run.
    uint64_t sum = 0;
    uint64_t position = 0;
    for (const py::handle item : constant) {
      sum += hash_of(PyTuple_CheckExact(raw) ? ++position : 0, hash_of_constant(item));
    }
    return sum;
  }
  const bool has_plain_repr =
      PyFloat_CheckExact(raw) || PyComplex_CheckExact(raw) || PyBool_Check(raw) || PySlice_Check(raw);
  return hash_of(has_plain_repr ? to_utf8(py::repr(constant)) : Py_TYPE(raw)->tp_name);
}

}  // namespace

std::string identity_of_code(py::handle code) { return fmt::format("{:016x}", hash_of_constant(code)); }

}  // namespace jitscope::python
