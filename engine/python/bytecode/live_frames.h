#pragma once

#include <memory>
#include <vector>

#include "engine/python/bytecode/code.h"

namespace jitscope::python {

/// A Python frame between two pieces of compiled code. A null object is an unset local, or a null on the
/// stack.
struct LiveFrame {
  std::shared_ptr<Code> code;
  /// The start of a group: the next to run, or for an outer frame the one that called the inner.
  int instruction = 0;
  /// Any function with the frame's globals.
  py::object function;
  std::vector<py::object> locals;
  std::vector<py::object> stack;
};

/// Outermost first.
using LiveFrames = std::vector<LiveFrame>;

/// Has CPython step, finish or pause in the innermost frame, with real frames for the outer ones around it.
/// Gives the function's result, or null if frames are left. The frame of a TakenLoop cannot be finished.
/// If it `recovers`, a frame that has handled an exception stops there, and is the innermost of those left.
py::object run_in_cpython(LiveFrames& frames, Continuation::Kind kind, bool recovers = false);

}  // namespace jitscope::python
