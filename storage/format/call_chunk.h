#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/records/call.h"

namespace jitscope::storage {

/// Packs calls of one thread. docs/sessions.md gives the layout.
std::string encode_calls(std::span<const Call> calls, std::span<const int64_t> values);
/// Adds to `calls`, and the values of their signatures to `values`. Throws UserError if the bytes are no such
/// chunk.
void decode_calls(std::string_view bytes, std::vector<Call>& calls, std::vector<int64_t>& values);

}  // namespace jitscope::storage
