#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <vector>

namespace jitscope::python {

/// A row of a code object's exception table.
struct HandledRange {
  int first_unit = 0;
  int units = 0;
  int target_unit = 0;
  int depth_and_lasti = 0;

  /// Of the stack that the handler keeps.
  [[nodiscard]] size_t depth() const { return depth_and_lasti / 2; }
  [[nodiscard]] bool wants_place() const { return depth_and_lasti % 2 == 1; }
  [[nodiscard]] bool covers(int unit) const { return unit >= first_unit && unit < first_unit + units; }
};

inline std::vector<HandledRange> parse_exception_table(const std::string& bytes) {
  size_t next = 0;
  const auto number = [&] {
    int value = 0;
    for (bool more = true; more; ++next) {
      value = value << 6 | (bytes.at(next) & 63);
      more = (bytes[next] & 64) != 0;
    }
    return value;
  };
  std::vector<HandledRange> rows;
  while (next < bytes.size()) rows.push_back({number(), number(), number(), number()});
  return rows;
}

inline std::vector<HandledRange> read_exception_table(pybind11::handle code) {
  return parse_exception_table(code.attr("co_exceptiontable").cast<std::string>());
}

inline void write_exception_row(const HandledRange& row, std::string& bytes) {
  const size_t first = bytes.size();
  for (const int number : {row.first_unit, row.units, row.target_unit, row.depth_and_lasti}) {
    for (int shift = 24; shift > 0; shift -= 6) {
      if (number >> shift != 0) bytes += static_cast<char>(64 | (number >> shift & 63));
    }
    bytes += static_cast<char>(number & 63);
  }
  bytes[first] = static_cast<char>(bytes[first] | 128);
}

/// The table of code that has `shift` units put in front of it.
inline std::string shifted_exception_table(const std::vector<HandledRange>& rows, int shift) {
  std::string bytes;
  for (const HandledRange& row : rows) {
    write_exception_row({row.first_unit + shift, row.units, row.target_unit + shift, row.depth_and_lasti},
                        bytes);
  }
  return bytes;
}

}  // namespace jitscope::python
