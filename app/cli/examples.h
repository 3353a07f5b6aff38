#pragma once

#include <string>
#include <string_view>

namespace jitscope::cli {

/// For the foot of a command's help, or with an empty name of the program's.
std::string examples_for(std::string_view command);

}  // namespace jitscope::cli
