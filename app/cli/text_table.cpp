#include "app/cli/text_table.h"

#include <algorithm>

namespace jitscope::cli {
namespace {

size_t width_of(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return byte < 0x80 || byte >= 0xC0; });
}

}  // namespace

std::string aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    text += row[0] + std::string(widths[0] - width_of(row[0]), ' ');
    for (size_t column = 1; column + 1 < row.size(); ++column) {
      text += std::string(2 + widths[column] - width_of(row[column]), ' ') + row[column];
    }
    text += (row.back().empty() ? "" : "  " + row.back()) + "\n";
  }
  return text;
}

std::string section(const std::string& title, const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : "\n" + title + "\n";
  for (const std::string& line : lines) text += "  " + line + "\n";
  return text;
}

}  // namespace jitscope::cli
