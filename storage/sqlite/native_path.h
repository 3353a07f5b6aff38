#pragma once

#include <filesystem>
#include <string>

namespace jitscope::storage {

/// The file that Python calls `name`. Events spell it in UTF-8, with `\udcXX` for each byte that Python could
/// not decode; the file system spells it in the locale's encoding.
std::filesystem::path native_path(const std::string& name);

}  // namespace jitscope::storage
