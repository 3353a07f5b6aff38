#pragma once

#include <cstdint>
#include <string_view>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Such as "100MB". An empty text and "0" give 0, which is no cap. Throws UserError.
int64_t parse_size_cap(std::string_view text);

/// If the session is close to `most_bytes`, it deletes the oldest calls, and the entries that were evicted
/// or whose process ended before them. The totals keep counting both. Samples of that time are added up.
/// Later writes reuse the room.
void fold_old_calls(Database& session, int64_t most_bytes);

/// The same, and it then shrinks a file that has outgrown the cap. False if it is still too large.
bool shrink_to_cap(Database& session, int64_t most_bytes);

}  // namespace jitscope::storage
