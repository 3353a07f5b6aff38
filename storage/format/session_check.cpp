#include "storage/format/session_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "storage/format/schema.h"

namespace jitscope::storage {
namespace {

constexpr uintmax_t largest_file_gib = 256;

struct Definition {
  std::string type;
  /// Without white space, so that the schema's layout is no part of the format.
  std::string sql;
};

/// By name.
using Definitions = std::map<std::string, Definition>;

Definitions definitions_in(Database& db) {
  Definitions found;
  for (Query row = db.query("SELECT name, type, sql FROM sqlite_schema WHERE sql IS NOT NULL"); row.next();) {
    std::string name;
    Definition definition;
    row.read(name, definition.type, definition.sql);
    std::erase_if(definition.sql, [](char letter) { return letter == ' ' || letter == '\n'; });
    found.emplace(std::move(name), std::move(definition));
  }
  return found;
}

Database blank_session(int64_t format) {
  Database blank = Database::in_memory();
  blank.execute(session_schema(format));
  return blank;
}

std::vector<std::string> columns_of(Database& db, const std::string& table) {
  std::vector<std::string> columns;
  for (Query row = db.query(fmt::format("PRAGMA table_xinfo('{}')", table)); row.next();) {
    int64_t position = 0;
    row.read(position, columns.emplace_back());
  }
  return columns;
}

std::string how_it_differs(Database& session, const std::string& name, const Definition& found,
                           int64_t format) {
  if (found.type == "view") return "is a view";
  if (found.sql.starts_with("CREATEVIRTUAL")) return "is a virtual table";
  Database blank = blank_session(format);
  const std::vector<std::string> columns = columns_of(session, name);
  for (const std::string& column : columns_of(blank, name)) {
    if (std::ranges::count(columns, column) == 0) return fmt::format("lacks the column `{}`", column);
  }
  return "is not defined as jitscope defines it";
}

}  // namespace

void check_session(Database& session, const std::filesystem::path& path, int64_t format) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > largest_file_gib << 30 && !error) {
    throw UserError(fmt::format("{} is over {} GiB, the most that jitscope reads; record a shorter run",
                                path.string(), largest_file_gib));
  }
  // Made once, since following a live session opens it many times a second.
  static const auto* const by_format = [] {
    auto* all = new std::map<int64_t, Definitions>;
    for (int64_t each = 1; each <= format_version; ++each) {
      Database blank = blank_session(each);
      all->emplace(each, definitions_in(blank));
    }
    return all;
  }();
  const Definitions found = definitions_in(session);
  // Tables come first, because their indexes go with them.
  for (const std::string_view type : {"table", "index"}) {
    for (const auto& [name, wanted] : by_format->at(format)) {
      const auto own = found.find(name);
      if (wanted.type != type || (own != found.end() && own->second.sql == wanted.sql)) continue;
      throw UserError(fmt::format(
          "{}: its {} `{}` {}; the session is damaged or was altered, so record it again", path.string(),
          type, name,
          own == found.end() ? "is missing" : how_it_differs(session, name, own->second, format)));
    }
  }
}

}  // namespace jitscope::storage
