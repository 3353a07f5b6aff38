#include "storage/format/session_file.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <random>
#include <tuple>

#include "storage/format/schema.h"
#include "storage/format/session_access.h"
#include "storage/format/session_check.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

constexpr const char* process_columns =
    "id, recording, name, host, hardware, pid, is_child, start_ns, duration_ns, calls, self_ns, dropped, "
    "complete, outcome";

auto fields_of(auto& process) {
  return std::tie(process.id, process.recording, process.name, process.host, process.hardware, process.pid,
                  process.is_child, process.start_ns, process.duration_ns, process.calls, process.self_ns,
                  process.dropped, process.complete, process.outcome);
}

/// A recorder notes the time at each write, idle or not. The margin is for clocks and for a network's caches.
bool has_written_lately(const SessionInfo& info) {
  constexpr int64_t margin_ns = 120'000'000'000;
  return info.started_ns + info.duration_ns > now_since_1970_ns() - margin_ns;
}

}  // namespace

bool is_sqlite_file(const fs::path& path) {
  try {
    Database(path, Database::Mode::immutable).integer("PRAGMA application_id");
  } catch (const DatabaseError& error) {
    return error.code != SQLITE_NOTADB;
  }
  return true;
}

std::string SessionInfo::state() const {
  if (live) return "being recorded";
  return complete ? "complete" : "incomplete";
}

std::string ProcessInfo::label() const { return name.empty() ? fmt::format("process {}", pid) : name; }

const ProcessInfo* SessionInfo::find_process(int64_t process_id) const {
  const auto found = std::ranges::lower_bound(processes, process_id, {}, &ProcessInfo::id);
  return found == processes.end() || found->id != process_id ? nullptr : &*found;
}

std::string new_session_id() {
  std::random_device lot;
  return fmt::format("{:08x}{:08x}{:08x}", lot(), lot(), lot());
}

void write_process(Database& session, const ProcessInfo& process) {
  const std::string sql =
      fmt::format("INSERT OR REPLACE INTO processes ({}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  process_columns);
  std::apply([&](const auto&... field) { session.run(sql, field...); }, fields_of(process));
}

void set_up_session(Database& empty, const SessionInfo& info, const std::string& recorder) {
  empty.write_atomically([&] {
    empty.execute(session_schema());
    empty.run(
        "INSERT INTO session (id, started_ns, started, program, python, jitscope, recorder, hardware, "
        "policy, "
        "folder, interpreter, includes, profile, hides_source, outcome, size_cap) "
        "VALUES (?1, ?2, datetime(?2 / 1000000000, 'unixepoch'), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        info.id, info.started_ns, info.program, info.python, std::string_view(JITSCOPE_VERSION), recorder,
        info.hardware, info.policy_version, info.folder, info.interpreter, info.includes, info.profile,
        info.hides_source, info.outcome, info.size_cap);
    for (const ProcessInfo& process : info.processes) write_process(empty, process);
  });
}

int64_t now_since_1970_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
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

  Database session = connect_to_session(path);
  try {
    if (session.integer("PRAGMA application_id") != application_id) {
      throw no_session("some other SQLite database");
    }
    const int64_t version = session.integer("PRAGMA user_version");
    if (version < 1 || version > format_version) {
      throw UserError(fmt::format(
          "{} has session format {}, and this jitscope reads formats up to {}; open it with a newer jitscope",
          name, version, format_version));
    }
    check_session(session, path, version);
    session.execute(session_upgrade(version));
    read_session_info(session);
  } catch (const DatabaseError& error) {
    if (error.code == SQLITE_NOTADB) throw no_session("no SQLite database");
    if (error.code == SQLITE_ERROR) {
      throw UserError(std::string(error.what()) + "; the session is damaged or cut short");
    }
    throw;
  }
  return session;
}

SessionInfo read_session_info(Database& session) {
  Query row = session.query(
      "SELECT program, python, started, duration_ns, dropped, complete, outcome, hardware, "
      "policy, folder, interpreter, includes, profile, id, started_ns, hides_source, folded_calls, "
      "folded_ns, size_cap "
      "FROM session");
  if (!row.next()) throw UserError("the session is damaged: its table `session` is empty");
  SessionInfo info;
  row.read(info.program, info.python, info.started, info.duration_ns, info.dropped, info.complete,
           info.outcome, info.hardware, info.policy_version, info.folder, info.interpreter, info.includes,
           info.profile, info.id, info.started_ns, info.hides_source, info.folded_calls, info.folded_ns,
           info.size_cap);
  for (Query each = session.query(fmt::format("SELECT {} FROM processes ORDER BY id", process_columns));
       each.next();) {
    std::apply([&](auto&... field) { each.read(field...); }, fields_of(info.processes.emplace_back()));
  }
  const Writer writer = info.complete ? Writer::gone : session.state.writer;
  info.live = writer == Writer::running || (writer == Writer::unknown && has_written_lately(info));
  info.is_out_of_sight = writer == Writer::unknown && !info.live;
  return info;
}

bool may_be_recorded(const fs::path& path) {
  Database session = connect_to_session(path);
  if (session.state.writer != Writer::unknown) return session.state.writer == Writer::running;
  return session.integer("SELECT complete FROM session") == 0;
}

bool make_self_contained(Database& session) noexcept {
  // SQLite deletes the log by its name, which may be another session's by now.
  if (session.state.is_detached || session.has_moved()) return false;
  session.claim.release();
  // Newer SQLite takes this lock for another process, and would not leave WAL mode.
  session.index_claim.release();
  session.wait_for_locks(0);
  return session.try_execute("PRAGMA journal_mode = DELETE");
}

}  // namespace jitscope::storage
