#pragma once

#include <pybind11/pybind11.h>

namespace jitscope::python {

/// pybind11's import asks the builtins of the innermost frame, which may have none, as in code that `eval`
/// runs.
inline pybind11::module_ import_module(const char* name) {
  const pybind11::str key(name);
  const auto package = pybind11::reinterpret_steal<pybind11::object>(
      PyImport_ImportModuleLevelObject(key.ptr(), nullptr, nullptr, nullptr, 0));
  if (!package) throw pybind11::error_already_set();
  return pybind11::object(pybind11::handle(PyImport_GetModuleDict())[key]);
}

}  // namespace jitscope::python
