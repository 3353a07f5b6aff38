#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/core/kernel_schedule.h"
#include "engine/records/call.h"
#include "engine/records/function_stats.h"
#include "engine/records/inputs.h"

namespace jitscope::replay {

/// All that a replay takes from a session.
struct Recording {
  /// One input of the policy.
  struct Step {
    /// Processes are played one after the other, and each but the first starts with a `process`.
    enum class Kind : uint8_t { input, begin, end, process };

    /// A position in `journal`, `calls` or `processes`.
    uint32_t index = 0;
    uint16_t thread = 0;
    Kind kind = Kind::input;

    [[nodiscard]] bool is_of_a_call() const { return kind == Kind::begin || kind == Kind::end; }
  };

  /// It had a policy of its own. Its inputs and stretches follow those of the process before.
  struct Process {
    int64_t id = 1;
    bool is_child = false;
    int64_t start_ns = 0;
    int64_t duration_ns = 0;
    size_t inputs = 0;
    size_t stretches = 0;
  };

  /// Calls that one thread made. They follow those of the stretch before in `calls`.
  struct Stretch {
    int64_t thread = 0;
    size_t calls = 0;
  };

  struct FunctionSchema {
    FunctionId function = 0;
    CallSchema schema;
  };

  std::string hardware;
  int64_t policy_version = 0;
  int64_t duration_ns = 0;
  int64_t dropped = 0;
  int64_t folded_calls = 0;
  bool is_complete = false;
  bool hides_numbers = false;
  bool has_mixed_hardware = false;
  /// If it is left empty, `put_in_order` makes one of everything.
  std::vector<Process> processes;
  /// As measured.
  std::map<FunctionId, FunctionStats> functions;
  /// The cause of each.
  std::map<EntryId, std::string> evictions;
  /// Those that won their trials.
  KernelSchedules schedules;
  std::vector<Journaled> journal;
  /// No two are alike. A call's `schema` is a position here, and the first stands for an unknown signature.
  std::vector<FunctionSchema> schemas{1};
  std::vector<Call> calls;
  std::vector<int64_t> values;
  std::vector<Step> steps;
  /// By Step::thread.
  std::vector<int64_t> thread_ids;

  /// Those that calls ran on.
  std::set<Device> devices;

  /// Makes `steps` and `devices` from the journal and the calls.
  void put_in_order(const std::vector<Stretch>& stretches);
  [[nodiscard]] const int64_t* values_of(const Call& call) const { return values.data() + call.first_value; }
};

}  // namespace jitscope::replay
