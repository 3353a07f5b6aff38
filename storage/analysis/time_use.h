#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/read/samples.h"

/// Where the sampled time went.
namespace jitscope::storage {

/// Nanoseconds of each kind.
struct KindTimes {
  std::array<int64_t, time_kind_names.size()> ns{};

  int64_t& operator[](TimeKind kind) { return ns[static_cast<size_t>(kind)]; }
  int64_t operator[](TimeKind kind) const { return ns[static_cast<size_t>(kind)]; }
  KindTimes& operator+=(const KindTimes& other);
  [[nodiscard]] int64_t total() const;
  [[nodiscard]] TimeKind largest() const;
};

inline constexpr std::array all_time_kinds{TimeKind::python,   TimeKind::libraries, TimeKind::native,
                                           TimeKind::graphs,   TimeKind::imports,   TimeKind::waiting,
                                           TimeKind::jitscope, TimeKind::unsampled};

/// For people: "your Python", "compiled graphs".
std::string_view title_of(TimeKind kind);

/// The main thread's time in the first process. The parts add up to as much of `when` as that process ran.
KindTimes breakdown_of(const Samples& samples, const SessionInfo& info, Interval when = {});

std::map<ThreadKey, KindTimes> times_by_thread(const Samples& samples, Interval when = {});

struct StackTime {
  StackId stack = empty_stack;
  TimeKind kind = TimeKind::python;
  /// It is the waiting of a thread that is no main one, which holds nothing up.
  bool is_idle = false;
  int64_t ns = 0;
};

/// Of one thread, or else of all, in every process.
std::vector<StackTime> times_by_stack(const Samples& samples, Interval when = {},
                                      std::optional<ThreadKey> thread = std::nullopt);

/// "pandas: DataFrame.apply", or "import numpy" for a module's own code.
std::string describe_library_frame(const StackFrame& frame);

/// A line of the program's own code, charged with the library calls that it makes, but not with jitscope's
/// time.
struct LineTime {
  std::string file;
  int line = 0;
  std::string function;
  int first_line = 0;
  KindTimes times;
  int64_t idle_ns = 0;
  /// What it called, by falling time: "np.dot on float64[9, 9]", "pandas: DataFrame.apply", "import numpy".
  std::vector<std::pair<std::string, int64_t>> callees;

  /// What it is ranked by.
  [[nodiscard]] int64_t heat_ns() const { return times.total() - idle_ns; }
  /// Its costliest callee if that is much of it, and otherwise its largest kind of time.
  [[nodiscard]] std::string describe() const;
};

/// The hottest first.
std::vector<LineTime> times_by_line(const StackTable& stacks, const std::vector<StackTime>& times);

}  // namespace jitscope::storage
