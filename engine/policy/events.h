#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "engine/policy/settings_store.h"

namespace jitscope {

/// Both count from 1 within a process; 0 means none.
using FunctionId = uint32_t;
using EntryId = uint32_t;

enum class Side : uint8_t { eager, graph };

constexpr std::string_view name_of(Side side) { return side == Side::graph ? "graph" : "eager"; }

struct Call {
  enum Flag : uint8_t {
    ran_graph = 1,
    hit = 2,
    miss = 4,
    sample = 8,              ///< Timed for a verdict.
    contains_compiled = 16,  ///< Ran eagerly, but something that it called ran a graph.
    raised = 32,
    recursive = 64,  ///< Made inside another call of the same function.
  };

  int64_t start_ns = 0;
  /// All that the caller waited.
  int64_t duration_ns = 0;
  /// The part spent capturing and compiling before the function ran.
  int64_t overhead_ns = 0;
  /// The part spent in recorded calls that it made.
  int64_t children_ns = 0;
  FunctionId function = 0;
  FunctionId parent = 0;
  EntryId entry = 0;
  uint8_t flags = 0;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] Side side() const { return has(ran_graph) ? Side::graph : Side::eager; }
  [[nodiscard]] int64_t run_ns() const { return duration_ns - overhead_ns; }
  bool operator==(const Call&) const = default;
};

/// An entry was tried, and this guard turned the call away.
struct GuardFailure {
  EntryId entry = 0;
  uint32_t guard = 0;
};

struct FunctionInfo {
  std::string name;
  std::string module;
  std::string file;
  int line = 0;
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
  int64_t nodes = 0;
  int64_t capture_ns = 0;
  /// Built before the recording began, so its cost is no part of it.
  bool inherited = false;
};

struct EntryCompiled {
  EntryId entry = 0;
  int64_t compile_ns = 0;
  int64_t kernels = 0;
  int64_t code_bytes = 0;
  /// Empty on success.
  std::string error;
  bool inherited = false;
};

/// The code that follows a callback or a graph break was captured, or compiled.
struct EntryGrew {
  EntryId entry = 0;
  int64_t nodes = 0;
  int64_t compile_ns = 0;
  std::string graph;
};

/// A place where compiled code hands over to Python. The counts are totals so far.
struct Detour {
  /// Python only gives a value; anything else is a graph break.
  bool is_callback = false;
  std::string file;
  int line = 0;
  std::string reason;
  std::string remedy;
  int64_t count = 0;
  /// From leaving compiled code until entering it again, or returning.
  int64_t total_ns = 0;

  [[nodiscard]] std::string_view kind() const { return is_callback ? "callback" : "graph break"; }
  [[nodiscard]] auto identity() const { return std::tuple(is_callback, file, line, reason); }
};

/// Why the entry that came closest did not match.
struct Missed {
  EntryId nearest = 0;
  uint32_t guard = 0;
  std::string reason;
};

struct Sampled {
  EntryId entry = 0;
  Side side = Side::eager;
  int64_t duration_ns = 0;
};

struct Decided {
  EntryId entry = 0;
  Side side = Side::eager;
  int64_t graph_ns = 0;
  int64_t eager_ns = 0;
  double adj_coef = 0;
  bool eager_contains_compiled = false;
};

struct Evicted {
  EntryId entry = 0;
  std::string limit;
  int64_t hits = 0;
  int64_t nodes = 0;
};

/// Why the function ran in CPython instead of as a graph.
struct FellBack {
  std::string file;
  int line = 0;
  std::string reason;

  bool operator==(const FellBack&) const = default;
};

/// What serves the function now: "graph", "eager", "mixed", "undecided", "inlined" or "not compiled".
struct Standing {
  std::string verdict;
  std::string reason;

  bool operator==(const Standing&) const = default;
};

/// Everything that is too rare to need a ring buffer.
struct Event {
  using What = std::variant<FunctionInfo, EntryAdded, EntryCompiled, Missed, Sampled, Decided, Evicted,
                            FellBack, Standing, SettingChange, EntryGrew, Detour>;

  int64_t time_ns = 0;
  FunctionId function = 0;
  What what;
};

}  // namespace jitscope
