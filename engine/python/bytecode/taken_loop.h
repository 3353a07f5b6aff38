#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <vector>

#include "engine/python/bytecode/control_flow.h"

namespace jitscope::python {

/// A loop that the engine takes over from a running frame. That frame is only borrowed: whatever lies outside
/// the loop, and every handler, is left for it to run.
///
/// The engine's copy of the frame has more locals than the code: `names`, and then a count of the iterations
/// that the graph may still run.
struct TakenLoop {
  TakenLoop(const Bytecode& bytecode, const ControlFlow& flow, int its_head);

  int head;
  int end;
  /// Of a `for` loop: where it goes on with the next item, and where it goes when there is none.
  std::optional<int> body;
  int exit = 0;
  /// The globals that a loop at the top level assigns. Graphs keep them as locals.
  std::vector<pybind11::handle> names;
  size_t first_name = 0;
  /// By local: whether this loop, or one around it, assigns it.
  std::vector<bool> is_assigned;
  /// By instruction: only the running frame can go on from there.
  std::vector<bool> needs_its_frame;

  [[nodiscard]] size_t countdown() const { return first_name + names.size(); }
  [[nodiscard]] std::optional<size_t> local_of(pybind11::handle name) const;
};

}  // namespace jitscope::python
