#pragma once

#include <optional>
#include <string>

/// Source that is in no file, such as a notebook's cells, on its way from the interpreter to a recording.
namespace jitscope {

void keep_unsaved_source(const std::string& file, std::string text);
std::optional<std::string> find_unsaved_source(const std::string& file);

}  // namespace jitscope
