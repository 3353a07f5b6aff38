#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

/// The tables of a session. Creating, checking, upgrading, joining and capping one all follow this list.
namespace jitscope::storage {

/// SQLite's application_id: "JITS".
inline constexpr int64_t application_id = 0x4A495453;
/// SQLite's user_version. Every format from 1 up to this one opens.
inline constexpr int64_t format_version = 2;

struct Column {
  /// What a join must translate: ids are renumbered, and times shifted.
  enum class Holds : uint8_t { data, function, entry, process, time };

  std::string name;
  std::string type;
  Holds holds = Holds::data;
  /// Where rows are added up, the SQL that gives it. Columns without one are the key.
  std::string total;
  /// The format that added it, and the SQL that stands for it in older ones.
  int64_t since = 1;
  std::string in_older_formats;
};

struct Table {
  /// How its rows get into a joined session.
  enum class Join : uint8_t {
    by_hand,   ///< Joiner has code for it.
    appended,  ///< Rows are only ever added.
    keyed,     ///< A row may change, and is copied again.
    added_up,  ///< The rows of all processes that share a key become one.
  };
  /// What a size cap does to its old rows.
  enum class Cap : uint8_t {
    kept,
    by_hand,              ///< size_cap.cpp has code for it.
    deleted,              ///< By `time_ns`, or with their entry if they name one.
    deleted_with_entry,   ///< By `entry_id`.
    latest_per_function,  ///< One for each `function_id` stays.
    added_up,
  };

  std::string name;
  Join join;
  Cap cap;
  std::vector<Column> columns;
  /// Such as a primary key of several columns.
  std::string constraint;
  bool has_rowid = true;
  /// Its name, and its columns.
  std::pair<std::string, std::string> index;
  /// When rows are added up, a `max()` that picks the row from which plain columns come.
  std::string representative;
  /// The format that added it. In older ones, it reads as empty.
  int64_t since = 1;

  [[nodiscard]] std::vector<Column> columns_in(int64_t format) const;
};

/// In the order in which they are joined.
const std::vector<Table>& session_tables();

/// The statements that make an empty session.
std::string session_schema(int64_t format = format_version);
/// The statements that make a session of an older format read as the present one. They put temporary views in
/// front of its tables and leave the file as it is, so whatever writes to such a file must name `main.TABLE`.
std::string session_upgrade(int64_t format);

/// Their names, with commas between them.
std::string names_of(const std::vector<Column>& columns);
/// The columns of `functions` after `id`, in the order of for_each_field.
std::string stats_columns();

}  // namespace jitscope::storage
