#include "storage/format/session_access.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "storage/format/schema.h"
#include "storage/sqlite/lock_bytes.h"
#include "storage/sqlite/private_copy.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;
using Mode = Database::Mode;

/// For a recorder to make its log, after its file has appeared.
constexpr int most_waits = 50;
constexpr std::chrono::milliseconds rest{10};

bool can_be_mapped(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDWR | O_CLOEXEC);
  void* memory = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (descriptor >= 0) close(descriptor);
  return memory != MAP_FAILED && munmap(memory, 1) == 0;
}

/// SQLite keeps its other files beside the one that a link leads to.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path file = fs::weakly_canonical(path, error);
  return error ? path : file;
}

bool exists_beside(const fs::path& file, const char* suffix) {
  return access((file.string() + suffix).c_str(), F_OK) == 0;
}

struct Header {
  bool is_session = false;
  bool is_in_wal_mode = false;
};

Header header_of(Database& file) {
  constexpr size_t version_at = 18;
  constexpr size_t id_at = 68;
  const std::string bytes = file.read_raw(0, id_at + sizeof(uint32_t));
  if (bytes.size() < id_at + sizeof(uint32_t)) return {};
  uint32_t id = 0;
  for (const unsigned char byte : bytes.substr(id_at)) id = id << 8 | byte;
  return {id == application_id, bytes[version_at] == 2};
}

/// It is in the file from the start, so this needs no log. Empty if the file does not say.
std::optional<Vantage> vantage_of_recorder(const fs::path& file, const Header& header) {
  const auto read_from = [](Database session) {
    // Otherwise SQLite refuses a file that a checkpoint has yet to bring to its full size.
    session.execute("PRAGMA writable_schema = ON");
    std::string text;
    if (Query row = session.query("SELECT recorder FROM session"); row.next()) row.read(text);
    return Vantage::parse(text);
  };
  try {
    return read_from(Database(file, Mode::immutable));
  } catch (const DatabaseError&) {  // NOLINT(bugprone-empty-catch): a checkpoint may be moving a long row.
  }
  try {
    return header.is_in_wal_mode ? read_from(private_copy_of(file)) : std::nullopt;
  } catch (const DatabaseError&) {
    return std::nullopt;
  }
}

Database detached(const fs::path& file, Writer writer) {
  const bool may_change = exists_beside(file, "-wal") || exists_beside(file, "-journal") ||
                          access(parts_folder_of(file).c_str(), F_OK) == 0;
  Database session = may_change ? private_copy_of(file) : Database(file, Mode::immutable);
  session.state = {writer, true};
  return session;
}

/// Folds the log into the file with no shared memory, which works only if no other connection is open.
Database taken_over(const fs::path& file) {
  try {
    Database alone(file, Mode::exclusive);
    alone.wait_for_locks(100);
    alone.execute("PRAGMA journal_mode = DELETE");
    if (!header_of(alone).is_in_wal_mode) unlink((file.string() + "-shm").c_str());
  } catch (const DatabaseError& error) {
    return detached(file, error.is_damage() || error.is_read_only() ? Writer::gone : Writer::unknown);
  }
  Database session(file);
  return header_of(session).is_in_wal_mode ? detached(file, Writer::gone) : std::move(session);
}

}  // namespace

RecorderClaim::RecorderClaim(const fs::path& draft) : vantage_(Vantage::on(draft)) {
  // Without our kind of lock, SQLite's exclusive one is all that can show a recorder.
  vantage_.maps_index =
      can_be_mapped(draft) && ByteLock(draft, ByteLock::Kind::shared, lock_bytes::reserved).is_held();
}

void RecorderClaim::take(const fs::path& file) {
  // It doubles SQLite's own share of the file, which the program lifts if it so much as reads that file.
  const off_t count = vantage_.maps_index ? 1 + lock_bytes::shared_count : 1;
  lock_ = {file, ByteLock::Kind::shared, lock_bytes::reserved, count};
  if (vantage_.maps_index && !lock_.is_held()) throw UserError("cannot lock " + file.string());
}

Database RecorderClaim::connect(const fs::path& session, bool is_part) && {
  // FUSE may keep locks by name, and NFS keeps a hidden file for as long as the draft is open.
  take(session);
  Database database(session, vantage_.maps_index ? Mode::shared : Mode::exclusive);
  if (!header_of(database).is_in_wal_mode) {
    throw UserError("another program changed " + session.string() + " while it was being made; try again");
  }
  database.state.writer = Writer::running;
  database.claim = std::move(lock_);
  // A part is soon folded into its session, so waiting for the disk would only delay the child's exit. But
  // another host must see the log and the file change in order.
  const bool is_hasty = is_part && vantage_.file_system == FileSystem::local;
  database.execute(is_hasty ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = NORMAL");
  // The first read opens the log.
  database.integer("PRAGMA schema_version");
  if (vantage_.maps_index) {
    database.index_claim = {resolved(session).string() + "-shm", ByteLock::Kind::shared,
                            lock_bytes::index_user};
  }
  return database;
}

Database connect_to_session(const fs::path& path) {
  const fs::path file = resolved(path);
  for (int waits = 0; true; ++waits) {
    // It has taken no lock and touched no log until its first query.
    Database session(path);
    const Header header = header_of(session);
    // A recorder leaves WAL mode last of all.
    const Writer writer = header.is_in_wal_mode ? session.probe_writer() : Writer::gone;
    if (!header.is_session) {
      Database other(path, Mode::immutable);
      other.state = {writer, true};
      return other;
    }
    if (writer == Writer::unknown) return detached(file, writer);
    const Vantage here = Vantage::on(file);
    const Vantage recorder = vantage_of_recorder(file, header)
                                 .value_or(Vantage{.file_system = here.file_system, .maps_index = false});
    const bool shares_memory = here.shares_memory_with(recorder);
    // A file that was moved has left its log behind, and a second log would damage it.
    const bool lacks_log = writer == Writer::running && shares_memory && !exists_beside(file, "-wal");
    if ((lacks_log || session.has_moved()) && waits < most_waits) {
      std::this_thread::sleep_for(rest);
      continue;
    }
    const bool shares_locks = here.shares_locks_with(recorder);
    if (!header.is_in_wal_mode) return shares_locks ? std::move(session) : detached(file, Writer::gone);
    if (shares_memory && !lacks_log) {
      session.state.writer = writer;
      return session;
    }
    if (writer == Writer::running) return detached(file, writer);
    return shares_locks ? taken_over(file) : detached(file, Writer::unknown);
  }
}

fs::path parts_folder_of(const fs::path& session) { return resolved(session) += ".parts"; }

}  // namespace jitscope::storage
