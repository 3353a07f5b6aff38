#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace jitscope::python {

/// An instruction, after those of the calls that lead to it.
using Location = std::vector<int>;
/// The way to a variable from the frames: positions among locals, stacks and parts.
using Route = std::vector<int>;

/// What a loop is tried as, in this order.
enum class LoopPlan : uint8_t {
  native,
  unrolled,         ///< Its body needs constants, or its variables keep changing type.
  native_for_good,  ///< Unrolling was too long, so what needs a constant goes to Python.
  cut,              ///< Each iteration is a run of its own.
};

/// What earlier tries of one capture found out. Tracing has no effects, so it can simply start again.
struct Lessons {
  struct Loop {
    LoopPlan plan = LoopPlan::native;
    /// What differs from one iteration to the next.
    std::set<Route> varying;
  };

  std::map<Location, Loop> loops;
  /// Calls into libraries that would only go back and forth to Python.
  std::set<Location> not_inlined;
  /// Extents and integer arguments are constants, although the policy would widen them.
  bool fixes_sizes = false;
  /// Arrays that overlap become views of one input.
  bool joins_overlaps = false;
  /// Python replaces the items of the caller's lists and dicts, because one of them is reached in two ways.
  bool leaves_items_to_python = false;
};

/// Thrown after a lesson has been added.
struct Retrace {};

}  // namespace jitscope::python
