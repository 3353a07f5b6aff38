#include "storage/sqlite/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "engine/core/overloaded.h"

namespace jitscope::storage {
namespace {

constexpr int default_lock_wait_ms = 2000;
/// Of times, counts and sizes, so that the sum or difference of two cannot overflow.
constexpr int64_t largest_amount = INT64_MAX / 2;
constexpr int largest_row_bytes = 256 << 20;

std::string name_of(sqlite3* connection) {
  const char* file = sqlite3_db_filename(connection, "main");
  if (file == nullptr || *file == '\0') return "the session";
  const char* original = sqlite3_uri_parameter(file, "original");
  return original == nullptr ? file : original;
}

DatabaseError error_of(sqlite3* connection) {
  // It may quote a whole broken table definition.
  const std::string_view message = sqlite3_errmsg(connection);
  const std::string cause(message.substr(0, message.find_first_of("\r\n")));
  const int code = sqlite3_errcode(connection);
  const bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_TOOBIG ||
                         (code & 0xff) == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH ||
                         cause == "integer overflow";
  return {name_of(connection) + ": " + cause + (is_damage ? "; the session is damaged or cut short" : ""),
          code};
}

/// SQLite cannot even read a file in WAL mode where it cannot make the log, unless nothing may change it.
bool needs_to_be_immutable(const std::filesystem::path& file) {
  return access(file.parent_path().c_str(), W_OK) != 0 && access((file.string() + "-wal").c_str(), F_OK) != 0;
}

/// For a URI.
std::string escaped(const std::filesystem::path& file) {
  std::string text;
  for (const unsigned char byte : file.string()) text += fmt::format("%{:02X}", byte);
  return text;
}

}  // namespace

bool DatabaseError::is_busy() const { return code == SQLITE_BUSY; }

bool DatabaseError::is_damage() const { return code == SQLITE_CORRUPT || code == SQLITE_NOTADB; }

bool DatabaseError::is_read_only() const { return code == SQLITE_READONLY; }

void Query::reset(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

void Query::bind_next(int64_t value) { sqlite3_bind_int64(statement_.get(), ++bound_, value); }

void Query::bind_next(double value) { sqlite3_bind_double(statement_.get(), ++bound_, value); }

void Query::bind_next(std::string_view text) {
  sqlite3_bind_text64(statement_.get(), ++bound_, text.empty() ? "" : text.data(), text.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::bind_next(Blob blob) {
  sqlite3_bind_blob64(statement_.get(), ++bound_, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT);
}

bool Query::next() {
  column_ = 0;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) throw error_of(sqlite3_db_handle(statement_.get()));
  return status == SQLITE_ROW;
}

std::vector<std::string> Query::column_names() const {
  std::vector<std::string> names(sqlite3_column_count(statement_.get()));
  for (int column = 0; column < std::ssize(names); ++column) {
    names[column] = sqlite3_column_name(statement_.get(), column);
  }
  return names;
}

bool Query::is_at_text() const { return sqlite3_column_type(statement_.get(), column_) == SQLITE_TEXT; }

Cell Query::read_cell() {
  switch (sqlite3_column_type(statement_.get(), column_)) {
    case SQLITE_INTEGER: return read_integer();
    case SQLITE_FLOAT: return read_real();
    case SQLITE_TEXT: return read_bytes();
    case SQLITE_BLOB: return Blob{read_bytes()};
    default: ++column_; return {};
  }
}

void Query::bind_cell(const Cell& cell) {
  std::visit(Overloaded{[&](std::monostate) { ++bound_; }, [&](const auto& value) { bind_next(value); }},
             cell);
}

bool Query::skip_null() {
  const bool is_null = sqlite3_column_type(statement_.get(), column_) == SQLITE_NULL;
  if (is_null) ++column_;
  return is_null;
}

int64_t Query::read_integer() { return sqlite3_column_int64(statement_.get(), column_++); }

int64_t Query::read_amount() {
  const int64_t amount = read_integer();
  if (amount >= -largest_amount && amount <= largest_amount) return amount;
  throw UserError(std::string("the session is damaged: `") +
                  sqlite3_column_name(statement_.get(), column_ - 1) + "` holds the impossible number " +
                  std::to_string(amount));
}

double Query::read_real() { return sqlite3_column_double(statement_.get(), column_++); }

std::string_view Query::read_bytes() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column_++))};
}

Database::Database(const std::filesystem::path& path, Mode mode, const std::filesystem::path& original)
    : mode_(mode) {
  // An absolute path can be mistaken neither for a URI nor for ":memory:".
  std::error_code error;
  std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error) file = std::filesystem::absolute(path);
  if (needs_to_be_immutable(file)) mode_ = Mode::immutable;
  const std::string uri =
      fmt::format("file:{}?original={}{}", escaped(file), escaped(original.empty() ? file : original),
                  mode_ == Mode::immutable ? "&mode=ro&immutable=1" : "");
  open(uri.c_str(), path.string());
  if (mode_ == Mode::exclusive) try_execute("PRAGMA locking_mode = EXCLUSIVE");
}

void Database::open(const char* file, const std::string& name) {
  if (const int status =
          sqlite3_open_v2(file, &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, nullptr);
      status != SQLITE_OK) {
    sqlite3_close(connection_);
    throw DatabaseError(name + ": " + sqlite3_errstr(status), status);
  }
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_limit(connection_, SQLITE_LIMIT_LENGTH, largest_row_bytes);
  // Before SQLite 3.51.3, a checkpoint of a log that is all copied loses a commit that resets it meanwhile:
  // the "WAL-reset bug". After its own commit, the only connection that checkpoints never finds such a log.
  // So the recorder alone turns these on.
  sqlite3_wal_autocheckpoint(connection_, 0);
  wait_for_locks(default_lock_wait_ms);
}

Database::Database(Database&& other) noexcept
    : state(other.state),
      claim(std::move(other.claim)),
      index_claim(std::move(other.index_claim)),
      connection_(std::exchange(other.connection_, nullptr)),
      mode_(other.mode_),
      statements_(std::exchange(other.statements_, {})) {}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  claim.release();
  sqlite3_close(connection_);
}

void Database::execute(const std::string& sql) {
  if (!try_execute(sql)) throw error_of(connection_);
}

bool Database::try_execute(const std::string& sql) noexcept {
  return sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::wait_for_locks(int milliseconds) { sqlite3_busy_timeout(connection_, milliseconds); }

bool Database::checkpoint() noexcept {
  // This log may be all copied, so the write lock must keep commits out; see `open`. SQLite's FULL and
  // RESTART modes would go on without that lock if it is taken.
  constexpr int write_lock = 0;
  const auto set_lock = [&](int change) {
    return mode_ != Mode::shared ||
           file()->pMethods->xShmLock(file(), write_lock, 1, change | SQLITE_SHM_EXCLUSIVE) == SQLITE_OK;
  };
  if (!set_lock(SQLITE_SHM_LOCK)) return false;
  int frames = 0;
  int copied = 0;
  const int status =
      sqlite3_wal_checkpoint_v2(connection_, "main", SQLITE_CHECKPOINT_PASSIVE, &frames, &copied);
  set_lock(SQLITE_SHM_UNLOCK);
  return status == SQLITE_OK && copied == frames;
}

sqlite3_file* Database::file() const {
  sqlite3_file* opened = nullptr;
  sqlite3_file_control(connection_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&opened));
  return opened;
}

Writer Database::probe_writer() const {
  int is_taken = 0;
  if (file()->pMethods->xCheckReservedLock(file(), &is_taken) != SQLITE_OK) return Writer::unknown;
  return is_taken != 0 ? Writer::running : Writer::gone;
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

std::string Database::read_raw(int64_t offset, size_t bytes) const {
  sqlite3_int64 size = 0;
  int status = file()->pMethods->xFileSize(file(), &size);
  std::string read(std::clamp<int64_t>(size - offset, 0, static_cast<int64_t>(bytes)), '\0');
  if (status == SQLITE_OK && !read.empty()) {
    status = file()->pMethods->xRead(file(), read.data(), static_cast<int>(read.size()), offset);
  }
  if (status == SQLITE_OK || status == SQLITE_IOERR_SHORT_READ) return read;
  throw DatabaseError(name_of(connection_) + ": " + sqlite3_errstr(status), SQLITE_IOERR);
}

sqlite3_stmt* Database::prepared(const std::string& sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw error_of(connection_);
  }
  return statement;
}

}  // namespace jitscope::storage
