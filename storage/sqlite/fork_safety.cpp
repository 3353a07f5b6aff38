#include "storage/sqlite/fork_safety.h"

#include <sqlite3.h>

#include <array>
#include <chrono>
#include <thread>

#include "engine/core/fork.h"

namespace jitscope::storage {
namespace {

constexpr std::array global_locks{SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_MEM, SQLITE_MUTEX_STATIC_OPEN,
                                  SQLITE_MUTEX_STATIC_PRNG, SQLITE_MUTEX_STATIC_LRU, SQLITE_MUTEX_STATIC_PMEM,
                                  SQLITE_MUTEX_STATIC_VFS1};
constexpr int most_attempts = 10'000;
constexpr std::chrono::microseconds rest{100};

std::array<sqlite3_mutex*, global_locks.size()> locks{};
thread_local size_t held = 0;
bool is_usable = true;

void release() {
  while (held > 0) sqlite3_mutex_leave(locks[--held]);
}

/// All or none, because SQLite does not say in which order it takes them.
void acquire() {
  for (int attempt = 0; attempt < most_attempts && is_usable; ++attempt) {
    while (held < locks.size() && sqlite3_mutex_try(locks[held]) == SQLITE_OK) ++held;
    if (held == locks.size()) return;
    release();
    std::this_thread::sleep_for(rest);
  }
}

void release_in_child() {
  is_usable = held == locks.size();
  release();
}

}  // namespace

void guard_sqlite_against_forks() {
  [[maybe_unused]] static const bool is_guarded = [] {
    sqlite3_initialize();
    for (size_t each = 0; each < locks.size(); ++each) locks[each] = sqlite3_mutex_alloc(global_locks[each]);
    on_fork(ForkStage::sqlite, {acquire, release, release_in_child});
    return true;
  }();
}

bool is_sqlite_usable() { return is_usable; }

}  // namespace jitscope::storage
