#pragma once

namespace jitscope::storage {

/// From now on, a fork waits until no thread holds one of SQLite's global locks, the program's own threads
/// included, or the child could never take them.
void guard_sqlite_against_forks();
/// False in a child whose parent gave up that wait.
bool is_sqlite_usable();

}  // namespace jitscope::storage
