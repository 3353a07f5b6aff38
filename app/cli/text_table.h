#pragma once

#include <string>
#include <vector>

#include "engine/core/clock.h"

namespace jitscope::cli {

using Row = std::vector<std::string>;

inline std::string duration_of(int64_t nanoseconds) { return format_duration(to_seconds(nanoseconds)); }

/// The first and last columns hold words, and the rest numbers.
std::string aligned(const std::vector<Row>& rows);

/// A blank line, the title and the indented lines; nothing if there are none.
std::string section(const std::string& title, const std::vector<std::string>& lines);

}  // namespace jitscope::cli
