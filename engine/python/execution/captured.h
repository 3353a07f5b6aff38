#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/python/execution/recipe.h"
#include "engine/python/guards/guards.h"
#include "engine/records/events.h"
#include "engine/runtime/executable.h"
#include "engine/runtime/host/task_times.h"

namespace jitscope::python {

/// A function, or one inlined into it, as the source of warnings and samples.
struct Scope {
  /// A function with the same globals.
  Slot function = 0;
  py::object file;
  py::object name;
  int first_line = 0;
  /// The scope that it was inlined into, and the line there.
  std::optional<std::pair<uint32_t, int>> caller;
};

/// What happens after one of a graph's exits.
struct ExitPlan {
  enum class Kind : uint8_t {
    returns,
    steps,           ///< Python runs one instruction, and compiled code takes over again.
    resumes,         ///< Another graph takes over at once.
    splits,          ///< The same, for a path whose types found no room beside the others.
    finishes,        ///< Python runs the rest of the innermost frame.
    is_interrupted,  ///< At the head of a loop, for a signal, another thread or a deadline.
    hands_back,      ///< A TakenLoop has ended a batch of iterations, or needs its own frame.
  };

  Kind kind = Kind::returns;
  std::shared_ptr<const Recipe> recipe;
  /// Whether the graph has computed anything by then.
  bool has_worked = false;
  /// One that returns has only a reason, and only for a failed check of a single op.
  SideExit side_exit;
};

/// How long a graph must keep the interpreter lock, so as to lose no update that CPython would keep.
enum class LockNeed : uint8_t {
  none,
  within_iterations,  ///< It updates items of an array.
  until_exit,         ///< Its assignments wait for an exit, so a loop leaves when another thread asks.
};

/// An op on this many eighths of an item takes several times as long as a graph break.
inline constexpr int64_t long_work = 8 << 15;

/// A graph input that is read off the shape of an object.
struct ExtentInput {
  enum class Kind : uint8_t {
    extent,
    count,  ///< An extent that may be 0 or 1, and is never taken to equal another.
    gap,    ///< The bytes by which a stride exceeds the span of the axis `inner`, or one item if that is -1.
    item,   ///< Of a tuple.
  };

  ValueId value = 0;
  Slot array = 0;
  int axis = 0;
  Kind kind = Kind::extent;
  int inner = -1;

  [[nodiscard]] int64_t read(const Slots& slots) const;
};

/// Of an array or a NumPy scalar, which keeps its value straight after the object header.
inline char* data_of(PyObject* input) {
  return PyArray_CheckExact(input) ? PyArray_BYTES(as_array(input)) : reinterpret_cast<char*>(input + 1);
}

/// All that stands in for a stretch of bytecode while its guards hold.
struct CapturedGraph {
  std::shared_ptr<const Graph> graph;
  /// The arrays and NumPy scalars that the graph takes.
  std::vector<std::pair<ValueId, Slot>> inputs;
  std::vector<ExtentInput> extent_inputs;
  int64_t eager_guess_ns = 0;
  Values written_inputs;
  /// That of the call that was captured.
  Device device;
  bool can_warn = false;
  bool has_calls = false;
  /// It draws random numbers, or appends to a list.
  bool has_outside_effects = false;
  LockNeed lock_need = LockNeed::none;
  /// The sizes of ops, in terms of its inputs, that it would not keep apart from its assignments.
  Sizes work_taken_for_short;
  /// Empty for a single op, which warns from whatever line is running.
  std::vector<Scope> scopes;
  std::vector<ExitPlan> exits;
  /// By Block::counter: the recorded functions whose inlined calls begin in that block.
  std::vector<std::vector<FunctionId>> counted_calls;

  struct Outcome {
    /// If set, nothing has happened, and CPython must do the work for that reason.
    std::optional<Why> declined;
    const ExitPlan* exit = nullptr;
    /// The function's, or else the frames that are left.
    py::object result;
    LiveFrames frames;
    /// What a device left to the host.
    std::vector<Fallback> host_steps;
    /// By Block::counter.
    std::vector<int64_t> counters;
  };

  /// The slots must have just passed the guards.
  Outcome run(const Executable& executable, const Guards& guards, Slots& slots, int threads,
              TaskTimes* times) const;
  /// `executable` may be null.
  [[nodiscard]] Outline outline(const Guards& guards, const Executable* executable) const;
  /// Whether the program can tell that it has run, before any exit.
  [[nodiscard]] bool leaves_traces() const { return !written_inputs.empty() || has_outside_effects; }

  /// The parts of `run` for devices. Tensors among the results belong where the first resident input does.
  Outcome run_on_device(const Executable& executable, const Guards& guards, Slots& slots,
                        TaskTimes* times) const;
  [[nodiscard]] Device home_of_results(const Slots& slots) const;
  [[nodiscard]] bool may_stay_on_device(const Recipe& recipe, Recipe::Item array) const;
  /// Before a run on the CPU. Gives the home of the results.
  [[nodiscard]] Device fetch_residents(const Slots& slots) const;
  void note_residents_written(const Slots& slots) const;
  /// After it, when the recipe's objects are the last of the slots.
  static void send_tensors_home(const Recipe& recipe, const Slots& slots, Device home);
};

}  // namespace jitscope::python
