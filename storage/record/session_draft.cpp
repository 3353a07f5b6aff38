#include "storage/record/session_draft.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "storage/format/session_file.h"
#include "storage/join/parts.h"
#include "storage/sqlite/lock_bytes.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

std::optional<SessionInfo> info_of(const fs::path& path) {
  try {
    Database session = open_session(path);
    return read_session_info(session);
  } catch (const UserError&) {
    return std::nullopt;
  }
}

[[noreturn]] void report_in_use(const fs::path& path) {
  throw UserError(path.string() + " is being recorded by another program; choose another name");
}

}  // namespace

SessionDraft::SessionDraft(fs::path path, bool overwrite) : path_(std::move(path)), overwrite_(overwrite) {
  if (path_.empty()) throw UserError("the session needs a file name");
  check_replaceable();
  std::string draft = path_.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) fail();
  close(descriptor);
  draft_ = draft;
  try {
    database_.emplace(draft_).execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
  } catch (const UserError&) {
    const bool has_locks = ByteLock(draft_, ByteLock::Kind::shared, lock_bytes::reserved).is_held();
    unlink(draft_.c_str());
    if (has_locks) throw;
    throw UserError(fmt::format(
        "cannot write the session {}: its file system has no locks; choose another folder", path_.string()));
  }
}

SessionDraft::~SessionDraft() {
  database_.reset();
  if (!draft_.empty()) unlink(draft_.c_str());
}

void SessionDraft::fail() const {
  throw UserError(fmt::format("cannot write the session {}: {}", path_.string(), std::strerror(errno)));
}

void SessionDraft::check_replaceable() const {
  const std::string name = path_.string();
  std::error_code ignored;
  if (!fs::exists(path_, ignored)) return;
  if (!fs::is_regular_file(path_, ignored)) {
    throw UserError(name + " is not a file; name a file for the session");
  }
  if (fs::file_size(path_, ignored) == 0) return;
  if (!overwrite_) {
    throw UserError(name +
                    " exists already; choose another name, or force the overwrite (--force, force=True)");
  }
  // Forcing replaces a session, even a damaged one, but never a script that was named by mistake.
  if (!is_sqlite_file(path_)) {
    throw UserError(name + " is not a jitscope session, so it is not overwritten; choose another name");
  }
  const std::optional<SessionInfo> info = info_of(path_);
  if (!may_be_recorded(path_) && !(info && Parts(path_, info->id).may_any_be_recorded())) return;
  if (!info || info->live || Parts(path_, info->id).is_any_live()) report_in_use(path_);
  throw UserError(name +
                  " may still be being recorded, by a program whose locks do not show here; choose another "
                  "name, or delete it if that program has ended");
}

/// SQLite would replay the log of an earlier session into this one.
void SessionDraft::remove_old_log() const {
  for (const char* suffix : {"-wal", "-shm", "-journal"}) unlink((path_.string() + suffix).c_str());
}

void SessionDraft::replace() const {
  // Of two that replace it at once, the second would replace the first's recording.
  const ByteLock turn(path_, ByteLock::Kind::exclusive, lock_bytes::successor);
  if (turn.was_refused()) report_in_use(path_);
  check_replaceable();
  // The session behind a link stays, and so do its parts.
  std::error_code ignored;
  const std::optional<SessionInfo> old = fs::is_symlink(path_, ignored) ? std::nullopt : info_of(path_);
  remove_old_log();
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  if (old) Parts(path_, old->id).remove();
}

void SessionDraft::publish() {
  database_.reset();
  // Another program may have taken the name since it was checked, so a link is tried first, which never
  // replaces.
  if (link(draft_.c_str(), path_.c_str()) == 0) {
    remove_old_log();
    unlink(draft_.c_str());
  } else {
    replace();
  }
  draft_.clear();
}

}  // namespace jitscope::storage
