#pragma once

#include <span>

#include "engine/policy/call_protocol.h"
#include "engine/replay/doubts.h"
#include "engine/replay/simulation.h"

/// How the calls of a simulation stand to their callers.
namespace jitscope::replay {

/// A call in progress.
struct Frame {
  uint32_t index = 0;
  Call call;
  bool is_learning = false;
  protocol::Callees callees;
  /// It is part of its caller's graph, and is no call of its own.
  bool is_inlined = false;
  /// That graph is a loop's, which counts such calls.
  bool is_in_a_loop = false;
  /// Set if it was recorded eagerly and now runs as this entry, or op by op on another device.
  PatternPtr inlines;
  /// The recorded time of the calls that it then no longer makes.
  int64_t inlined_ns = 0;
  /// What those would take under plain Python.
  Estimate inlined_plain;
  /// How much longer than in the recording the calls inside it have taken.
  int64_t callees_shift_ns = 0;
};

/// Gives whether the callee, which has those settings, becomes part of the caller's graph.
bool inline_into(Frame& caller, const Call& callee, const Settings& settings, const Model& model,
                 Doubts& doubts);

/// A caller on a device is taken to pass on its arrays, unless the recording shows that it did not.
Device device_of(const Recording& recording, const Call& recorded, const FunctionPolicy& policy,
                 const Frame* caller);

/// The innermost that may hold the callee, or null.
Frame* caller_among(const Recording& recording, std::span<Frame> frames, const Call& callee);

}  // namespace jitscope::replay
