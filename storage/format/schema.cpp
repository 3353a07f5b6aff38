#include "storage/format/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/records/function_stats.h"

namespace jitscope::storage {

std::vector<Column> Table::columns_in(int64_t format) const {
  std::vector<Column> present = columns;
  std::erase_if(present, [&](const Column& column) { return column.since > format; });
  return present;
}

std::string session_schema(int64_t format) {
  std::string sql =
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", application_id, format);
  for (const Table& table : session_tables()) {
    if (table.since > format) continue;
    std::vector<std::string> parts;
    for (const Column& column : table.columns_in(format)) parts.push_back(column.name + " " + column.type);
    if (!table.constraint.empty()) parts.push_back(table.constraint);
    sql += fmt::format("CREATE TABLE {} ({}){};", table.name, fmt::join(parts, ", "),
                       table.has_rowid ? "" : " WITHOUT ROWID");
    if (const auto& [index, columns] = table.index; !index.empty()) {
      sql += fmt::format("CREATE INDEX {} ON {} ({});", index, table.name, columns);
    }
  }
  return sql;
}

std::string session_upgrade(int64_t format) {
  std::string sql;
  for (const Table& table : session_tables()) {
    if (table.since > format) {
      const std::vector<std::string_view> nulls(table.columns.size(), "NULL");
      sql += fmt::format("CREATE TEMP VIEW {} (rowid, {}) AS SELECT NULL, {} WHERE 0;", table.name,
                         names_of(table.columns), fmt::join(nulls, ", "));
      continue;
    }
    std::string added;
    for (const Column& column : table.columns) {
      if (column.since > format) added += fmt::format(", {} AS {}", column.in_older_formats, column.name);
    }
    if (added.empty()) continue;
    sql += fmt::format("CREATE TEMP VIEW {0} AS SELECT *{1}{2} FROM main.{0};", table.name, added,
                       table.has_rowid ? ", rowid AS rowid" : "");
  }
  return sql;
}

std::string names_of(const std::vector<Column>& columns) {
  std::string list;
  for (const Column& column : columns) list += (list.empty() ? "" : ", ") + column.name;
  return list;
}

std::string stats_columns() {
  std::vector<std::string_view> names;
  const FunctionStats example;
  for_each_field(example, [&](const char* name, const auto& /*field*/) { names.emplace_back(name); });
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace jitscope::storage
