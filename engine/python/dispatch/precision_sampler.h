#pragma once

#include <memory>

#include "engine/python/dispatch/graph_part.h"

namespace jitscope::python {

/// While recording, runs some calls of a pure graph in mixed precision again in full precision, and reports
/// the error and both times.
class PrecisionSampler {
 public:
  /// In place of GraphPart::run_in.
  CapturedGraph::Outcome run(Unit& unit, GraphPart& mixed, Slots& slots, Call& call);
  /// For a new recording.
  void forget_runs() { runs_ = 0; }

 private:
  /// The same call in full precision.
  std::shared_ptr<const CompiledGraph> reference_;
  uint64_t runs_ = 0;
};

}  // namespace jitscope::python
