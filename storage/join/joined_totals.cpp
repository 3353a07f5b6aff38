#include "storage/join/joined_totals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace jitscope::storage::joined_totals {

std::string twin_of(const Table& table) { return "own_" + table.name; }

void make_twins(Database& session) {
  for (const Table& table : session_tables()) {
    if (table.join != Table::Join::added_up) continue;
    session.execute(fmt::format(
        "DROP TABLE IF EXISTS temp.{0}; CREATE TEMP TABLE {0} AS SELECT 0 AS source, * FROM main.{1}; "
        "CREATE INDEX temp.{0}_by_source ON {0} (source)",
        twin_of(table), table.name));
  }
}

void add_up(Database& session, int64_t format) {
  for (const Table& table : session_tables()) {
    if (table.join != Table::Join::added_up) continue;
    const std::vector<Column> columns = table.columns_in(format);
    std::vector<Column> key;
    std::vector<std::string> totals;
    for (const Column& column : columns) {
      if (column.total.empty()) key.push_back(column);
      totals.push_back(column.total.empty() ? column.name : column.total + " AS " + column.name);
    }
    if (!table.representative.empty()) totals.push_back(table.representative);
    session.execute(
        fmt::format("DELETE FROM main.{0}; INSERT INTO main.{0} SELECT {1} FROM (SELECT {2} FROM {3} AS own "
                    "GROUP BY {4})",
                    table.name, names_of(columns), fmt::join(totals, ", "), twin_of(table), names_of(key)));
  }
}

}  // namespace jitscope::storage::joined_totals
