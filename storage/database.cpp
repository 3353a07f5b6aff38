#include "storage/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <utility>

#include "engine/core/overloaded.h"

namespace jitscope::storage {
namespace {

constexpr int default_lock_wait_ms = 2000;
/// Of times, counts and sizes, so that the sum or difference of two cannot overflow.
constexpr int64_t largest_amount = INT64_MAX / 2;
constexpr int largest_row_bytes = 256 << 20;

DatabaseError error_of(sqlite3* connection) {
  const char* file = sqlite3_db_filename(connection, "main");
  // It may quote a whole broken table definition.
  const std::string_view message = sqlite3_errmsg(connection);
  const std::string cause(message.substr(0, message.find_first_of("\r\n")));
  const int code = sqlite3_errcode(connection);
  const bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_TOOBIG ||
                         (code & 0xff) == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH ||
                         cause == "integer overflow";
  return {std::string(file == nullptr ? "the session" : file) + ": " + cause +
              (is_damage ? "; the session is damaged or cut short" : ""),
          code};
}

/// SQLite cannot even read a file in WAL mode where it cannot make the log, unless nothing may change it.
bool needs_to_be_immutable(const std::filesystem::path& file) {
  return access(file.parent_path().c_str(), W_OK) != 0 && access((file.string() + "-wal").c_str(), F_OK) != 0;
}

std::string as_immutable_uri(const std::filesystem::path& file) {
  std::string uri = "file:";
  for (const unsigned char byte : file.string()) uri += fmt::format("%{:02X}", byte);
  return uri + "?mode=ro&immutable=1";
}

}  // namespace

bool DatabaseError::is_busy() const { return code == SQLITE_BUSY; }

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

Database::Database(const std::filesystem::path& path) {
  // An absolute path can be mistaken neither for a URI nor for ":memory:".
  std::error_code error;
  std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error) file = std::filesystem::absolute(path);
  open(needs_to_be_immutable(file) ? as_immutable_uri(file).c_str() : file.c_str(), path.string());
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
  wait_for_locks(default_lock_wait_ms);
}

Database::Database(Database&& other) noexcept
    : connection_(std::exchange(other.connection_, nullptr)),
      statements_(std::exchange(other.statements_, {})) {}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

void Database::execute(const std::string& sql) {
  if (!try_execute(sql)) throw error_of(connection_);
}

bool Database::try_execute(const std::string& sql) noexcept {
  return sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::wait_for_locks(int milliseconds) { sqlite3_busy_timeout(connection_, milliseconds); }

sqlite3_stmt* Database::prepared(const std::string& sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw error_of(connection_);
  }
  return statement;
}

}  // namespace jitscope::storage
