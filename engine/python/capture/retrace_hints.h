#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace jitscope::python {

class Code;

/// A local variable of a function, in any of its frames.
using LocalId = std::pair<const Code*, size_t>;
/// An instruction, after those of the calls that lead to it.
using Location = std::vector<int>;
/// The way to a variable from the frames: positions among locals, stacks and parts.
using Route = std::vector<int>;

/// Stands for None, the type of a scalar, or those of a short tuple's scalars.
using LocalType = int64_t;

/// What a loop is tried as, in this order.
enum class LoopPlan : uint8_t {
  native,
  unrolled,         ///< Its body needs constants, or its variables keep changing type.
  native_for_good,  ///< Unrolling was too long, so what needs a constant goes to Python.
  cut,              ///< Each iteration is a run of its own.
};

/// What earlier tries of one capture found out. Tracing has no effects, so it can simply start again.
struct RetraceHints {
  struct Loop {
    LoopPlan plan = LoopPlan::native;
    /// What differs from one iteration to the next.
    std::set<Route> varying;
    /// The types with which a local can start an iteration, where one version serves them all.
    std::map<size_t, std::set<LocalType>> mixed;
    /// It is short enough to be unrolled, but its body is too large for that to pay.
    bool is_bulky = false;
  };

  std::map<Location, Loop> loops;
  /// The attributes and globals that a taken loop assigns. Their numbers differ in its next batch.
  std::set<std::string, std::less<>> assigned_names;
  /// Calls into libraries that would only go back and forth to Python.
  std::set<Location> not_inlined;
  /// A recursion has grown too large to be inlined.
  bool calls_recursions = false;
  /// Python must run a step inside a `with np.errstate`, while other threads exist.
  bool leaves_error_states_to_python = false;
  /// Extents and integer arguments are constants, although the policy would widen them.
  bool fixes_sizes = false;
  /// Arrays that overlap become views of one input.
  bool joins_overlaps = false;
  /// Python replaces the items of the caller's lists and dicts, because one of them is reached in two ways.
  bool leaves_items_to_python = false;
  /// The same for globals.
  bool leaves_globals_to_python = false;
  /// Lists and dicts whose contents guards must not read. See run_time_lists.h.
  std::set<const void*> unguarded_containers;
  /// Lists whose objects have a use that only guards or Python can serve. See listed_objects.h.
  std::set<const void*> closed_lists;
  /// Of the thread's processor time, and the groups of instructions that all the tries have traced.
  int64_t deadline_ns = INT64_MAX;
  int64_t groups = 0;
  /// Python will ask whether two objects are one, so nothing may be copied into or out of a list or dict.
  bool minds_identity = false;
  /// Where lists are made that grow in a native loop, and so must be real ones.
  std::set<Location> real_lists;
  /// See ThreadSafety. The loads of what is updated after long work.
  std::set<Location> fresh_reads;
  /// The graph makes an update, perhaps on a branch that does no long work.
  bool keeps_long_work_off_branches = false;
  /// See onlookers.h. These stay where paths join, although their function will not read them again.
  std::set<LocalId> kept_locals;
  /// So do all others at a failed check or an interruption.
  bool exits_keep_locals = false;
};

/// Thrown after a hint has been added.
struct Retrace {};

}  // namespace jitscope::python
