#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <string>
#include <utility>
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

/// A row of a line table.
inline constexpr char unit_without_a_line = '\xf8';

struct SourceSpan {
  int line = 0;
  int more_lines = 0;
  /// Both count from 1; 0 is unknown.
  int column = 0;
  int end_column = 0;
};

/// In the long form, which covers up to eight units a row.
inline void write_location(const SourceSpan& span, int units, int& last_line, std::string& bytes) {
  constexpr int long_form = 14;
  for (; units > 0; units -= 8) {
    bytes += static_cast<char>(128 | long_form << 3 | (std::min(units, 8) - 1));
    const int change = span.line - std::exchange(last_line, span.line);
    for (int number :
         {change < 0 ? 1 - 2 * change : 2 * change, span.more_lines, span.column, span.end_column}) {
      for (; number >= 64; number >>= 6) bytes += static_cast<char>(64 | (number & 63));
      bytes += static_cast<char>(number);
    }
  }
}

}  // namespace jitscope::python
