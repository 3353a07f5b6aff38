#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/records/inputs.h"

/// Packs the policy's inputs for the tables `journal`, `forms` and `patterns`. Patterns are stored once, and
/// referred to by a key. Decoding throws UserError on damaged bytes.
namespace jitscope::storage {

using PatternSaver = std::function<int64_t(const Pattern&)>;
using PatternLoader = std::function<PatternPtr(int64_t key)>;

std::string encode_pattern(const Pattern& pattern);
Pattern decode_pattern(std::string_view bytes);

std::string_view kind_of(const Input& input);
std::string encode_input(const Input& input, const PatternSaver& save);
Input decode_input(std::string_view kind, std::string_view bytes, const PatternLoader& load);

/// Both leave out its id.
std::string encode_schema(const CallSchema& schema, const PatternSaver& save);
CallSchema decode_schema(std::string_view bytes, const PatternLoader& load);

}  // namespace jitscope::storage
