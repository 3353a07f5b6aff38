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
#include "storage/sqlite/byte_lock.h"

struct sqlite3;
struct sqlite3_file;  // NOLINT(readability-identifier-naming): the name is SQLite's
struct sqlite3_stmt;

namespace jitscope::storage {

class DatabaseError : public UserError {
 public:
  DatabaseError(const std::string& message, int sqlite_code) : UserError(message), code(sqlite_code) {}
  /// Another connection holds the lock.
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] bool is_damage() const;
  [[nodiscard]] bool is_read_only() const;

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

/// What is known of the process that records into a file.
enum class Writer : uint8_t { gone, running, unknown };

/// One connection to an existing SQLite file, for one thread at a time. Failures throw DatabaseError.
class Database {
 public:
  enum class Mode : uint8_t {
    shared,
    exclusive,  ///< It keeps its locks, and so needs no shared memory.
    immutable,  ///< It takes no lock, and ignores any log.
  };

  /// As found before anything was read, so all that a writer who is `gone` wrote can be read.
  struct WriterState {
    Writer writer = Writer::gone;
    /// Nothing that is written here would reach the file.
    bool is_detached = false;
  };

  /// Read-only if the file is. Errors name the `original` of a copy.
  explicit Database(const std::filesystem::path& path, Mode mode = Mode::shared,
                    const std::filesystem::path& original = {});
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
  /// Copies the log into the file. False if another connection kept it from copying all.
  bool checkpoint() noexcept;

  /// By whether another holds the RESERVED lock. Like the next two, it neither takes a lock nor opens the
  /// log.
  [[nodiscard]] Writer probe_writer() const;
  /// Its name no longer leads to it.
  [[nodiscard]] bool has_moved() const;
  /// Fewer at the file's end. Through a descriptor of our own, it would cost the process SQLite's locks.
  [[nodiscard]] std::string read_raw(int64_t offset, size_t bytes) const;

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

  WriterState state;
  /// A recorder's locks on the file and on the log's index.
  ByteLock claim;
  ByteLock index_claim;

 private:
  Database() { open(":memory:", "memory"); }
  Database(const char* file, const std::string& name) { open(file, name); }
  void open(const char* file, const std::string& name);
  [[nodiscard]] sqlite3_file* file() const;
  sqlite3_stmt* prepared(const std::string& sql);

  sqlite3* connection_ = nullptr;
  Mode mode_ = Mode::shared;
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace jitscope::storage
