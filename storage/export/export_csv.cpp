#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "storage/export/export.h"

namespace jitscope::storage {
namespace {

struct Table {
  std::string_view name;
  const char* sql;
};

constexpr std::array tables{
    Table{"functions", "SELECT * FROM functions ORDER BY self_seconds DESC, id"},
    Table{
        "entries",
        "SELECT name AS function, e.id, time_ns, signature, nodes, e.bytes, e.hits, capture_ns, compile_ns, "
        "error, e.device, process, function_id FROM entries e JOIN functions f ON f.id = function_id ORDER "
        "BY e.id"},
    Table{"misses",
          "SELECT name AS function, time_ns, entry_id, nearest_id, kind, subject, before, now, "
          "miss_facts.file, "
          "miss_facts.line, function_id FROM misses JOIN miss_facts USING (entry_id) JOIN functions ON id = "
          "function_id "
          "ORDER BY entry_id, position"},
    Table{
        "evictions",
        "SELECT name AS function, e.* FROM evictions e JOIN functions ON id = function_id ORDER BY time_ns"},
    Table{"verdicts",
          "SELECT name AS function, v.* FROM verdicts v JOIN functions ON id = function_id ORDER BY time_ns"},
    Table{"device_work",
          "SELECT name AS function, w.* FROM device_work w JOIN functions ON id = function_id ORDER BY "
          "time_ns"},
    Table{"settings", "SELECT * FROM settings"},
    Table{"processes", "SELECT * FROM processes"},
};

void export_rows(Query rows, OutputFile& file) {
  const std::vector<std::string> names = rows.column_names();
  std::string text = fmt::format("{}\r\n", fmt::join(names, ","));
  while (rows.next()) {
    for (size_t column = 0; column < names.size(); ++column) {
      const bool is_text = rows.is_at_text();
      std::string_view cell;
      rows.read(cell);
      text += (is_text ? csv_text(cell) : std::string(cell)) + (column + 1 == names.size() ? "\r\n" : ",");
    }
  }
  file.write(text);
}

std::string_view lookup_of(const Call& call) {
  if (call.has(Call::hit)) return "hit";
  return call.has(Call::miss) ? "miss" : "";
}

void export_calls(SessionReader& session, OutputFile& file) {
  std::map<FunctionId, std::string> names;
  for (const FunctionRow& function : session.functions()) names[function.id] = csv_text(function.stats.name);
  std::map<int64_t, int64_t> processes = session.threads();
  file.write(
      "function,thread,start_ns,duration_ns,overhead_ns,children_ns,side,lookup,entry_id,size_class,"
      "device,process,function_id,iterations\r\n");
  session.for_each_chunk([&](int64_t thread, std::span<const Call> calls) {
    for (const Call& call : calls) {
      file.write(fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", names[call.function], thread,
                             call.start_ns, call.duration_ns, call.overhead_ns, call.children_ns,
                             name_of(call.side()), lookup_of(call), call.entry, call.size_class,
                             call.device.name(), processes[thread], call.function, call.iterations));
    }
  });
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell;
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos &&
      std::string_view("=+-@\t\r\n'.(0123456789").find(text[first]) != std::string::npos) {
    cell += '\'';
  }
  cell += text;
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::vector<std::string> csv_tables() {
  std::vector<std::string> names{"calls"};
  for (const Table& table : tables) names.emplace_back(table.name);
  return names;
}

void export_csv(SessionReader& session, std::string_view table, OutputFile& file) {
  const auto* found = std::ranges::find(tables, table, &Table::name);
  if (found == tables.end()) return export_calls(session, file);
  export_rows(session.database().query(found->sql), file);
}

}  // namespace jitscope::storage
