#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/policy/events.h"
#include "engine/python/epilogue.h"
#include "engine/python/guard.h"
#include "engine/runtime/executable.h"

namespace jitscope::python {

/// The guards of one capture, and their description.
struct Guards {
  std::vector<Guard> checks;
  /// One for each check.
  std::vector<GuardNote> notes;
  /// One for each slot: "x", "self.weights", "np.tanh".
  std::vector<std::string> labels;

  /// "x: float64[32] → float64[48]", for slots on which that guard has just failed.
  [[nodiscard]] std::string explain_failure(uint32_t guard, const Slots& slots) const;
  /// The arrays and constants, which are what most often tells entries apart.
  [[nodiscard]] std::string signature() const;
};

/// A function, or one inlined into it, as the source of warnings.
struct Scope {
  /// A function with the same globals.
  Slot function = 0;
  py::object file;
};

/// All that stands in for a function's bytecode while its guards hold.
struct CapturedGraph {
  std::shared_ptr<const Graph> graph;
  /// The arrays and NumPy scalars that are the graph's parameters.
  std::vector<Slot> inputs;
  std::vector<ArraySpec> outputs;
  bool writes_inputs = false;
  bool can_warn = false;
  std::vector<Scope> scopes;
  Epilogue epilogue;

  struct Outcome {
    py::object result;
    /// If set, nothing has happened, and CPython must run this call for that reason.
    const char* declined = nullptr;
  };

  /// The slots must have just passed the guards.
  Outcome run(const Executable& executable, Slots& slots, int threads) const;
};

}  // namespace jitscope::python
