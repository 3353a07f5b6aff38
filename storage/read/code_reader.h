#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/read/call_index.h"
#include "storage/read/session_reader.h"

/// What a session holds of the program's code. It is too bulky for History, so views ask for it as they go.
namespace jitscope::storage {

struct SourceText {
  std::string bytes;
  /// The file was written after the program had started.
  bool may_differ = false;
};

struct GuardRow {
  GuardNote note;
  std::optional<double> cost_ns;
  GuardsFailed::Count count;
};

struct TaskFigures {
  /// Of the timed runs.
  double total_ns = 0;
  TaskTotals work;
  std::vector<TriedSchedule> schedules;
};

/// One of an entry's graphs.
struct GraphPart {
  Outline outline;
  /// By the task's number: its mean time in one run of the graph, where that was measured.
  std::map<uint32_t, double> task_ns;
  std::map<uint32_t, TaskFigures> figures;
};

std::optional<SourceText> read_source(SessionReader& session, const std::string& file);
BytecodeListed read_bytecode(SessionReader& session, FunctionId function);
/// In the order in which they are tried, with the failures that were reported during `when`.
std::vector<GuardRow> read_guards(SessionReader& session, EntryId entry, Interval when);
std::vector<GraphPart> read_graphs(SessionReader& session, EntryId entry);
KernelSchedules read_kept_schedules(SessionReader& session);

}  // namespace jitscope::storage
