#include "storage/session_file.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "engine/core/hardware.h"
#include "engine/policy/policy.h"
#include "storage/process_identity.h"
#include "storage/schema.h"
#include "storage/session_check.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

bool is_being_recorded(const fs::path& path) {
  try {
    Database session = open_session(path);
    return read_session_info(session).live;
  } catch (const UserError&) {
    return false;
  }
}

void check_replaceable(const fs::path& path, bool overwrite) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return;
  if (!fs::is_regular_file(path, ignored)) {
    throw UserError(path.string() + " is not a file; name a file for the session");
  }
  if (fs::file_size(path, ignored) == 0) return;
  if (!overwrite) {
    throw UserError(path.string() +
                    " exists already; choose another name, or force the overwrite (--force, force=True)");
  }
  // Forcing replaces a session, even a damaged one, but never a script that was named by mistake.
  if (!is_sqlite_file(path)) {
    throw UserError(path.string() +
                    " is not a jitscope session, so it is not overwritten; choose another name");
  }
  if (is_being_recorded(path)) {
    throw UserError(path.string() + " is being recorded by another program; choose another name");
  }
}

void set_up(Database& empty, const SessionInfo& info, const std::string& recorder) {
  empty.write_atomically([&] {
    empty.execute(session_schema());
    empty.run(
        "INSERT INTO session (program, python, jitscope, started, recorder, hardware, policy, folder, "
        "interpreter, includes, profile) VALUES (?, ?, ?, datetime('now'), ?, ?, ?, ?, ?, ?, ?)",
        info.program, info.python, std::string_view(JITSCOPE_VERSION), recorder, describe_hardware(),
        Policy::version, info.folder, info.interpreter, info.includes, info.profile);
  });
}

}  // namespace

bool is_sqlite_file(const fs::path& path) {
  try {
    Database(path).integer("PRAGMA application_id");
  } catch (const DatabaseError& error) {
    return error.code != SQLITE_NOTADB;
  }
  return true;
}

std::string SessionInfo::state() const {
  if (live) return "being recorded";
  return complete ? "complete" : "incomplete";
}

Database create_session(const fs::path& path, const SessionInfo& info, bool overwrite) {
  if (path.empty()) throw UserError("the session needs a file name");
  check_replaceable(path, overwrite);
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) {
    throw UserError(fmt::format("cannot write the session {}: {}", path.string(), std::strerror(errno)));
  }
  close(descriptor);

  std::error_code error;
  try {
    Database empty(draft);
    empty.execute("PRAGMA synchronous = OFF");
    set_up(empty, info, own_process_identity());
    empty.execute("PRAGMA journal_mode = WAL");
  } catch (const UserError&) {
    fs::remove(draft, error);
    throw;
  }
  // SQLite would replay the log of an earlier session into this one.
  for (const char* suffix : {"-wal", "-shm"}) fs::remove(path.string() + suffix, error);
  fs::rename(draft, path, error);
  if (error) {
    const std::string cause = error.message();
    fs::remove(draft, error);
    throw UserError(fmt::format("cannot write the session {}: {}", path.string(), cause));
  }

  Database session(path);
  session.execute("PRAGMA synchronous = NORMAL");
  return session;
}

Database create_session_in_memory(const SessionInfo& info) {
  Database session = Database::in_memory();
  set_up(session, info, "");
  return session;
}

Database open_session(const fs::path& path) {
  const std::string name = path.string();
  if (access(path.c_str(), R_OK) != 0) {
    throw UserError(fmt::format("cannot open the session {}: {}", name, std::strerror(errno)));
  }
  const auto no_session = [&](const char* what) {
    return UserError(fmt::format(
        "{} is not a jitscope session: it is {}. Make one with `jitscope record -o SESSION SCRIPT`.", name,
        what));
  };
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) {
    throw no_session(fs::is_directory(path, ignored) ? "a folder" : "not a regular file");
  }
  if (fs::file_size(path, ignored) == 0) throw no_session("empty");

  Database session(path);
  try {
    if (session.integer("PRAGMA application_id") != application_id) {
      throw no_session("some other SQLite database");
    }
    const int64_t version = session.integer("PRAGMA user_version");
    if (version != format_version) {
      throw UserError(fmt::format(
          "{} has session format {}, and this jitscope reads format {}; open it with a newer jitscope", name,
          version, format_version));
    }
    check_session(session, path);
    read_session_info(session);
  } catch (const DatabaseError& error) {
    if (error.code == SQLITE_NOTADB) throw no_session("no SQLite database");
    if (error.code == SQLITE_CORRUPT || error.code == SQLITE_ERROR) {
      throw UserError(std::string(error.what()) + "; the session is damaged or cut short");
    }
    throw;
  }
  return session;
}

SessionInfo read_session_info(Database& session) {
  Query row = session.query(
      "SELECT program, python, started, duration_ns, dropped, complete, outcome, recorder, hardware, "
      "policy, folder, interpreter, includes, profile FROM session");
  if (!row.next()) throw UserError("the session is damaged: its table `session` is empty");
  SessionInfo info;
  std::string recorder;
  row.read(info.program, info.python, info.started, info.duration_ns, info.dropped, info.complete,
           info.outcome, recorder, info.hardware, info.policy_version, info.folder, info.interpreter,
           info.includes, info.profile);
  info.process = std::strtol(recorder.c_str(), nullptr, 10);
  info.live = !info.complete && is_running(recorder);
  return info;
}

bool make_self_contained(Database& session) noexcept {
  session.wait_for_locks(0);
  return session.try_execute("PRAGMA journal_mode = DELETE");
}

}  // namespace jitscope::storage
