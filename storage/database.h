#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "engine/core/errors.h"

struct sqlite3;
struct sqlite3_stmt;

namespace jitscope::storage {

class DatabaseError : public UserError {
 public:
  DatabaseError(const std::string& message, int sqlite_code) : UserError(message), code(sqlite_code) {}
  /// Another connection holds the lock.
  [[nodiscard]] bool is_busy() const;

  int code;
};

struct Blob {
  std::string_view bytes;
};

/// Whatever a column holds. Text and bytes last until their query moves on.
using Cell = std::variant<std::monostate, int64_t, double, std::string_view, Blob>;

/// A prepared statement in use. It is reset when this ends, so that it holds no lock.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement) : statement_(statement, reset) {}

  template <class T>
  void bind(const T& value) {
    if constexpr (std::is_integral_v<T>) {
      bind_next(static_cast<int64_t>(value));
    } else {
      bind_next(value);
    }
  }

  /// False when there are no more rows.
  bool next();

  [[nodiscard]] std::vector<std::string> column_names() const;
  /// Whether the row's next column holds text.
  [[nodiscard]] bool is_at_text() const;
  Cell read_cell();
  void bind_cell(const Cell& cell);
  /// Reads the row's next columns. An `int64_t` that no run could have recorded is taken for damage, so read
  /// a hash as `uint64_t`.
  template <class... Fields>
  void read(Fields&... fields) {
    (read_one(fields), ...);
  }

 private:
  static void reset(sqlite3_stmt* statement);

  void bind_next(int64_t value);
  void bind_next(double value);
  void bind_next(std::string_view text);
  void bind_next(Blob blob);
  template <class T>
  void bind_next(const std::optional<T>& value) {
    if (value) return bind(*value);
    ++bound_;  // An unbound parameter is NULL.
  }

  template <class T>
  void read_one(T& field) {
    if constexpr (std::is_same_v<T, int64_t>) {
      field = read_amount();
    } else if constexpr (std::is_integral_v<T>) {
      field = static_cast<T>(read_integer());
    } else if constexpr (std::is_floating_point_v<T>) {
      field = read_real();
    } else {
      field = read_bytes();
    }
  }
  template <class T>
  void read_one(std::optional<T>& field) {
    field.reset();
    if (!skip_null()) read_one(field.emplace());
  }
  bool skip_null();
  int64_t read_integer();
  int64_t read_amount();
  double read_real();
  std::string_view read_bytes();

  std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
  int column_ = 0;
};

/// One connection to an existing SQLite file, for one thread at a time. Failures throw DatabaseError.
class Database {
 public:
  /// Read-only if the file is.
  explicit Database(const std::filesystem::path& path);
  /// Empty, and gone when it ends.
  static Database in_memory() { return {}; }
  /// The same, but it spills into a file without a name.
  static Database scratch() { return {"", "a temporary file"}; }
  Database(Database&& other) noexcept;
  Database& operator=(Database&&) = delete;
  ~Database();

  /// Any number of statements, without parameters.
  void execute(const std::string& sql);
  /// The same, for a step that may fail harmlessly.
  bool try_execute(const std::string& sql) noexcept;
  void wait_for_locks(int milliseconds);

  template <class... Parameters>
  Query query(const std::string& sql, const Parameters&... parameters) {
    Query result(prepared(sql));
    (result.bind(parameters), ...);
    return result;
  }

  template <class... Parameters>
  void run(const std::string& sql, const Parameters&... parameters) {
    query(sql, parameters...).next();
  }

  /// The first column of the first row, or 0.
  template <class... Parameters>
  int64_t integer(const std::string& sql, const Parameters&... parameters) {
    int64_t value = 0;
    if (Query row = query(sql, parameters...); row.next()) row.read(value);
    return value;
  }

  /// Commits if `body` returns, and rolls back if it throws.
  template <class Body>
  void write_atomically(const Body& body) {
    execute("BEGIN IMMEDIATE");
    try {
      body();
      execute("COMMIT");
    } catch (const std::exception&) {
      try_execute("ROLLBACK");
      throw;
    }
  }

 private:
  Database() { open(":memory:", "memory"); }
  Database(const char* file, const std::string& name) { open(file, name); }
  void open(const char* file, const std::string& name);
  sqlite3_stmt* prepared(const std::string& sql);

  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace jitscope::storage
