#pragma once

#include <memory>

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/continuation_cache.h"

namespace jitscope::python {

/// The eager side of a unit where CPython cannot be that: on a device, and in mixed precision. It is a
/// capture whose ops are launched one by one. Its graphs are no entries, and a call always waits for them.
class UnfusedSide {
 public:
  explicit UnfusedSide(Unit& unit) : unit_(unit) {}

  /// Null if CPython must run the call after all.
  py::object run(const VectorCall& vector_call, CallState& state);
  /// As a ContinuationFinder. With no frames, it gives the graph for the start.
  std::shared_ptr<GraphPart> find(const LiveFrames& frames, Slots& slots, CallState& state);

 private:
  /// It has no entries to spread its signatures over, so each place holds this many times as much.
  static constexpr int allowance = 8;

  std::shared_ptr<GraphPart> build(Slots& slots, const CallState& state, bool widens);
  void note_left_to_python(const Fallback& why, const CallState& state);

  Unit& unit_;
  ContinuationCache graphs_{allowance};
  ContinuationCache graphs_with_constants_{allowance};
};

}  // namespace jitscope::python
