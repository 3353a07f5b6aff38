#pragma once

#include <string>
#include <vector>

namespace jitscope::cli {

using Row = std::vector<std::string>;

/// The first and last columns hold words, and the rest numbers.
std::string aligned(const std::vector<Row>& rows);

/// A blank line, the title and the indented lines; nothing if there are none.
std::string section(const std::string& title, const std::vector<std::string>& lines);

}  // namespace jitscope::cli
