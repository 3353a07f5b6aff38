#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/errors.h"

namespace jitscope::storage {

/// Something is wrong at one line of a text file.
class LineError : public UserError {
 public:
  LineError(int at_line, const std::string& message) : UserError(message), line(at_line) {}
  int line;
};

/// A JSON value, and where it stands.
struct JsonNode {
  enum class Kind : uint8_t { null, scalar, list, object };

  Kind kind = Kind::null;
  /// Within an object.
  std::string key;
  /// A string's contents, or a number or flag as it was written.
  std::string text;
  std::vector<JsonNode> children;
  int line = 1;
};

/// Reads JSON as people write it, with comments and trailing commas. Throws LineError.
JsonNode parse_relaxed_json(std::string text);

}  // namespace jitscope::storage
