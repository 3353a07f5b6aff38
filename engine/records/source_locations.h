#pragma once

#include <optional>
#include <string>

/// Where a recording finds the source that events name, as the interpreter has told it.
namespace jitscope {

struct SourceLocation {
  /// As the file system spells it, which events do not: their names are UTF-8.
  std::string path;
  /// Of what is in no file, such as a notebook's cell.
  std::optional<std::string> text;
};

void note_source_location(const std::string& file, SourceLocation location);
/// The name itself is the path of a file that was never noted.
SourceLocation locate_source(const std::string& file);

}  // namespace jitscope
