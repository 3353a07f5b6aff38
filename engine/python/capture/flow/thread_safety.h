#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Keeps a graph as safe among threads as CPython is, which lets another thread in only at calls, at the
/// heads of loops and inside ops on large arrays.
///
/// An *update* reads something that other threads can reach, and then writes it. A graph that makes one keeps
/// the interpreter lock, and one that does long work lets go of it. So, while other threads exist, a graph
/// ends between the two, and before long work that would hide its assignments.
class ThreadSafety {
 public:
  /// As in CapturedGraph.
  struct Needs {
    LockNeed lock = LockNeed::none;
    Sizes work_taken_for_short;
  };

  explicit ThreadSafety(Tracer& tracer) : tracer_(tracer) {}

  /// At the start of a group.
  [[nodiscard]] bool must_leave_before_group() const;
  /// At the head of a native loop.
  bool must_leave_before_iteration();
  /// Before an instruction runs, in the graph or in Python. It may retrace, as may the next two.
  void note_instruction(const BytecodeInstruction& step);
  /// Looks at the nodes that the group has added. If true, the graph must end before it.
  bool must_take_group_back();
  Needs finish();

 private:
  struct Read {
    Location location;
    bool follows_long_work = false;
    /// In an array, where it starts, unless it is a gather.
    std::optional<Size> offset;
  };

  bool has_company();
  /// The key of what the instruction loads or stores; empty if no other thread can reach it.
  [[nodiscard]] std::string subject_of(const BytecodeInstruction& step) const;
  [[nodiscard]] Read read_here() const;
  void note_write(const std::vector<Read>& reads, const std::optional<Size>& offset, LockNeed need);
  void note_small_node(const Node& node);
  void need_lock(LockNeed need);

  Tracer& tracer_;
  std::map<std::string, std::vector<Read>> object_reads_;
  /// By root.
  std::map<ValueId, std::vector<Read>> array_reads_;
  std::set<Size> sizes_of_short_work_;
  LockNeed lock_need_ = LockNeed::none;
  bool has_update_ = false;
  bool has_long_work_ = false;
  bool has_long_work_on_a_branch_ = false;
};

}  // namespace jitscope::python
