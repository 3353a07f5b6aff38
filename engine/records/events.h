#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "engine/core/kernel_schedule.h"
#include "engine/core/outline.h"
#include "engine/records/call.h"
#include "engine/records/fallback.h"
#include "engine/records/inputs.h"
#include "engine/records/status.h"

namespace jitscope {

/// How often guards have turned calls away, since this was last reported.
struct GuardsFailed {
  struct Count {
    int64_t failures = 0;
    /// Those that came after every earlier guard had passed. The rest were tried out of turn.
    int64_t in_turn = 0;
  };

  /// By entry and position.
  std::map<std::pair<EntryId, uint32_t>, Count> counts;
};

/// What each of an entry's guards takes when it passes, with warm caches.
struct GuardsTimed {
  EntryId entry = 0;
  std::vector<double> each_ns;
};

/// A fact that a capture relied on, as people would say it.
struct GuardNote {
  std::string subject;
  std::string fact;
  std::string file;
  int line = 0;
};

struct EntryAdded {
  EntryId entry = 0;
  /// The array arguments and scalars that it is specialised on.
  std::string signature;
  std::vector<GuardNote> guards;
  std::vector<FunctionId> inlined;
  std::string graph;
  /// As Pattern::reach.
  uint64_t reach = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  int64_t capture_ns = 0;
  /// Built before the recording began, so its cost is no part of it.
  bool inherited = false;
  uint8_t mask_bit = 0;
  Device device;
};

struct EntryCompiled {
  EntryId entry = 0;
  int64_t compile_ns = 0;
  /// As in input::Compiled.
  int64_t waited_ns = 0;
  int64_t setup_ns = 0;
  int64_t kernels = 0;
  int64_t code_bytes = 0;
  /// Empty on success.
  Reason error;
  bool inherited = false;
  /// When the compile began. A background one is noticed only some time after its end.
  int64_t start_ns = 0;
};

/// The code that follows a callback or a graph break was captured, or compiled.
struct EntryGrew {
  EntryId entry = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  int64_t compile_ns = 0;
  std::string graph;
  int64_t start_ns = 0;
};

/// One of an entry's graphs, for people. It takes the place of an earlier outline of that part.
struct GraphOutlined {
  EntryId entry = 0;
  /// 0 for the graph that a call starts in; those after callbacks and graph breaks count on.
  int part = 0;
  Outline outline;
};

/// The time in each task of a graph, over some of its runs.
struct TasksTimed {
  EntryId entry = 0;
  int part = 0;
  int64_t runs = 0;
  std::vector<int64_t> total_ns;
  /// Empty for a device.
  std::vector<TaskTotals> totals;
};

/// The schedules that a task has tried so far. It takes the place of an earlier one for that task.
struct TaskTuned {
  EntryId entry = 0;
  int part = 0;
  uint32_t task = 0;
  /// See KernelSchedules.
  std::string digest;
  std::vector<TriedSchedule> tried;
  /// Of the best.
  std::string machine_code;
};

/// A function's instructions, as CPython names them.
struct BytecodeListed {
  struct Instruction {
    int offset = 0;
    int line = 0;
    std::string name;
    std::string argument;
  };

  std::vector<Instruction> instructions;
};

/// Why the entry that came closest did not match.
struct Missed {
  struct Difference {
    /// A `constant` is a size or number that could have been an input. A `needed` one could not.
    enum class Kind : uint8_t { fact, constant, needed };

    std::string subject;
    std::string before;
    std::string now;
    std::string file;
    int line = 0;
    Kind kind = Kind::fact;

    [[nodiscard]] std::string_view kind_name() const {
      if (kind == Kind::fact) return "fact";
      return kind == Kind::constant ? "constant" : "needed";
    }
    [[nodiscard]] std::string text() const { return subject + ": " + before + " → " + now; }
  };

  EntryId nearest = 0;
  /// What was captured instead.
  EntryId added = 0;
  std::vector<Difference> differences;
};

struct OpCounts {
  int64_t calls = 0;
  /// All that the callers waited, compiles included.
  int64_t total_ns = 0;
  int64_t compile_ns = 0;
  /// Of the kernel cache.
  int64_t hits = 0;
  int64_t misses = 0;
  /// Arrays that were converted, for promotion or for mixed precision.
  int64_t casts = 0;
  /// Copies between the host and a device.
  int64_t transfers = 0;
};

/// What the eager executor has done since it last reported.
struct OpsRan {
  struct Row {
    /// 0 outside any recorded function.
    FunctionId function = 0;
    std::string op;
    std::string backend;
    /// Why no kernel ran, if one was wanted.
    Reason fallback;
    OpCounts counts;
  };

  std::vector<Row> rows;
};

/// One call of a pure graph in mixed precision, against the same graph in full precision.
struct PrecisionSampled {
  EntryId entry = 0;
  Precision precision = Precision::keep;
  /// The largest difference in a result, over its largest magnitude. Infinite if one overflowed.
  double error = 0;
  int64_t mixed_ns = 0;
  int64_t full_ns = 0;
};

/// What one side of a function has asked of a device, since this was last reported.
struct DeviceWorked {
  Device device;
  Side side = Side::eager;
  int64_t calls = 0;
  DeviceCounts counts;
};

/// Calls that ran inside a loop's graph, since this was last reported. They have no times of their own.
struct CallsInlined {
  int64_t count = 0;
};

/// Everything that is too rare to need a ring buffer.
struct Event {
  using What = std::variant<FunctionInfo, EntryAdded, EntryCompiled, Missed, Sampled, Decided, Evicted,
                            Fallback, FunctionStatus, SettingChange, EntryGrew, SideExitTaken, Journaled,
                            CallSchema, GuardsFailed, GuardsTimed, GraphOutlined, TasksTimed, TaskTuned,
                            BytecodeListed, OpsRan, PrecisionSampled, DeviceWorked, CallsInlined>;

  int64_t time_ns = 0;
  FunctionId function = 0;
  What what;
};

}  // namespace jitscope
