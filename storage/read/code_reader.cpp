#include "storage/read/code_reader.h"

#include <algorithm>
#include <sstream>

namespace jitscope::storage {
namespace {

KernelSchedule schedule_in(Query& row) {
  KernelSchedule schedule;
  std::string_view chunk;
  row.read(schedule.vector_bits, schedule.unrolling, chunk);
  schedule.chunk = KernelSchedule::chunk_named(chunk).value_or(schedule.chunk);
  return schedule.is_valid() ? schedule : KernelSchedule{};
}

}  // namespace

std::optional<SourceText> read_source(SessionReader& session, const std::string& file) {
  Query row = session.database().query("SELECT text, may_differ FROM sources WHERE file = ?", file);
  if (!row.next()) return std::nullopt;
  SourceText source;
  row.read(source.bytes, source.may_differ);
  return source;
}

BytecodeListed read_bytecode(SessionReader& session, FunctionId function) {
  BytecodeListed listed;
  for (Query row = session.database().query(
           "SELECT offset, line, name, argument FROM bytecode WHERE function_id = ? ORDER BY offset",
           function);
       row.next();) {
    auto& [offset, line, name, argument] = listed.instructions.emplace_back();
    row.read(offset, line, name, argument);
  }
  return listed;
}

std::vector<GuardRow> read_guards(SessionReader& session, EntryId entry, Interval when) {
  Database& db = session.database();
  std::vector<GuardRow> guards;
  for (Query row = db.query(
           "SELECT subject, fact, file, line, cost_ns FROM guards WHERE entry_id = ? ORDER BY position",
           entry);
       row.next();) {
    GuardRow& guard = guards.emplace_back();
    row.read(guard.note.subject, guard.note.fact, guard.note.file, guard.note.line, guard.cost_ns);
  }
  for (Query row = db.query(
           "SELECT position, total(failures), total(in_turn) FROM guard_failures WHERE entry_id = ? AND "
           "time_ns > ? AND time_ns <= ? GROUP BY position",
           entry, when.begin_ns, when.end_ns);
       row.next();) {
    size_t position = 0;
    row.read(position);
    if (position < guards.size()) row.read(guards[position].count.failures, guards[position].count.in_turn);
  }
  return guards;
}

std::vector<GraphPart> read_graphs(SessionReader& session, EntryId entry) {
  Database& db = session.database();
  std::map<int64_t, GraphPart> parts;
  for (Query row = db.query(
           "SELECT part, kind, operands, block, label, type, file, line, task FROM nodes WHERE entry_id = ? "
           "ORDER BY part, position",
           entry);
       row.next();) {
    int64_t part = 0;
    std::string_view kind;
    std::string operands;
    row.read(part, kind, operands);
    std::vector<Outline::Node>& nodes = parts[part].outline.nodes;
    Outline::Node& node = nodes.emplace_back();
    row.read(node.block, node.label, node.type, node.file, node.line, node.task);
    const auto& names = Outline::Node::kind_names;
    node.kind =
        static_cast<Outline::Node::Kind>((std::ranges::find(names, kind) - names.begin()) % names.size());
    std::istringstream positions(operands);
    for (uint32_t position = 0; positions >> position;) {
      if (position < nodes.size() - 1) node.operands.push_back(position);
    }
  }
  for (Query row = db.query(
           "SELECT part, task, name, code, machine_code, architecture, source, 1.0 * total_ns / runs, "
           "total_ns, launches, bytes, operations, item_bytes FROM tasks WHERE entry_id = ? ORDER BY part, "
           "task",
           entry);
       row.next();) {
    int64_t part = 0;
    Outline::Task task;
    std::optional<double> mean_ns;
    row.read(part, task.number, task.name, task.code, task.machine_code, task.architecture, task.source,
             mean_ns);
    if (mean_ns) parts[part].task_ns[task.number] = *mean_ns;
    TaskFigures& figures = parts[part].figures[task.number];
    row.read(figures.total_ns, figures.work.launches, figures.work.bytes, figures.work.operations,
             figures.work.item_bytes);
    parts[part].outline.tasks.push_back(std::move(task));
  }
  for (Query row =
           db.query("SELECT part, task, ratio, is_kept, vector_bits, unrolling, chunk FROM schedules WHERE "
                    "entry_id = ? ORDER BY position",
                    entry);
       row.next();) {
    int64_t part = 0;
    uint32_t task = 0;
    TriedSchedule tried;
    row.read(part, task, tried.ratio, tried.is_kept);
    tried.schedule = schedule_in(row);
    if (parts.contains(part)) parts[part].figures[task].schedules.push_back(tried);
  }
  std::vector<GraphPart> in_order;
  in_order.reserve(parts.size());
  for (auto& [number, part] : parts) in_order.push_back(std::move(part));
  return in_order;
}

KernelSchedules read_kept_schedules(SessionReader& session) {
  KernelSchedules kept;
  for (Query row = session.database().query(
           "SELECT digest, vector_bits, unrolling, chunk FROM schedules WHERE is_kept ORDER BY entry_id");
       row.next();) {
    std::string digest;
    row.read(digest);
    kept[digest] = schedule_in(row);
  }
  return kept;
}

}  // namespace jitscope::storage
