#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/policy/events.h"

namespace jitscope::storage {

/// Packs calls of one function, leaving out its id. docs/sessions.md gives the layout.
std::string encode_calls(std::span<const Call> calls);
/// Throws UserError if the bytes are no such chunk.
std::vector<Call> decode_calls(std::string_view bytes, FunctionId function);

}  // namespace jitscope::storage
