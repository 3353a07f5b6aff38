#pragma once

#include <pybind11/pybind11.h>

#include <vector>

namespace jitscope::python {

/// The source line of each code unit, or -1. PyCode_Addr2Line starts from the top each time, so asking it for
/// every instruction of a generated function would take minutes.
inline std::vector<int> lines_by_unit(pybind11::handle code) {
  std::vector<int> lines;
  for (const pybind11::handle each : code.attr("co_lines")()) {
    const auto range = each.cast<pybind11::tuple>();
    lines.resize(range[1].cast<size_t>() / 2, range[2].is_none() ? -1 : range[2].cast<int>());
  }
  lines.resize(Py_SIZE(code.ptr()), -1);
  return lines;
}

}  // namespace jitscope::python
