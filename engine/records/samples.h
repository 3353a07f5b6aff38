#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/records/stacks.h"

namespace jitscope {

/// What a thread's time went to.
enum class TimeKind : uint8_t {
  python,     ///< The program's own Python, with the builtins that it calls.
  libraries,  ///< The Python of installed packages, and of Python's own modules.
  native,     ///< NumPy's C, and that of other extensions.
  graphs,
  imports,
  waiting,  ///< Asleep, or blocked on input, output or a lock, the interpreter's included.
  jitscope,
  unsampled,  ///< What a session has no samples of. No sample has this kind.
};

inline constexpr std::array<std::string_view, 8> time_kind_names{
    "python", "libraries", "native", "graphs", "imports", "waiting", "jitscope", "unsampled"};

constexpr std::string_view name_of(TimeKind kind) { return time_kind_names[static_cast<size_t>(kind)]; }

/// As the system numbers them.
using ThreadId = uint32_t;

/// A stretch of one thread's time, in which it was found with one stack.
struct StackSample {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  ThreadId thread = 0;
  StackId stack = empty_stack;
  TimeKind kind = TimeKind::python;

  [[nodiscard]] int64_t end_ns() const { return start_ns + duration_ns; }
};

/// A process's memory over a stretch of time.
struct MemorySample {
  struct Line {
    FrameId frame = 0;
    /// What the arrays that it made came to at the stretch's peak.
    int64_t held_bytes = 0;
    int64_t allocated_bytes = 0;
  };

  int64_t start_ns = 0;
  int64_t end_ns = 0;
  /// Both are the highest of the stretch.
  int64_t resident_bytes = 0;
  int64_t array_bytes = 0;
  std::vector<Line> lines;
};

/// What was sampled in one process, with ids of some StackTable.
struct SampleBlock {
  /// Those of one thread are in order, and do not overlap.
  std::vector<StackSample> samples;
  std::vector<MemorySample> memory;
  std::map<ThreadId, std::string> thread_names;
  /// The one that started the recording.
  ThreadId main_thread = 0;

  [[nodiscard]] bool empty() const { return samples.empty() && memory.empty(); }
  /// Gives it the ids of the copier's target.
  void move_ids(StackCopier& copier) {
    for (StackSample& sample : samples) sample.stack = copier.stack(sample.stack);
    for (MemorySample& sample : memory) {
      for (MemorySample::Line& line : sample.lines) line.frame = copier.frame(line.frame);
    }
  }
};

struct SamplesTaken : SampleBlock {
  StackTable stacks;
};

/// Where a recorder gets its samples.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// Those since the last time. Any thread may ask.
  virtual SamplesTaken take() = 0;
};

}  // namespace jitscope
