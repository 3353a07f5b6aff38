#pragma once

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "engine/python/capture/variable.h"

namespace jitscope::python {

/// The earlier states of the mutable variables that the present instruction has changed, so that it can be
/// undone if it fails.
class UndoLog {
 public:
  void will_change(Var variable) { changes_.emplace_back(variable, variable->state); }
  void clear() { changes_.clear(); }
  /// After `undo`, `redo` brings the changes back.
  void undo() { std::ranges::for_each(std::views::reverse(changes_), exchange); }
  void redo() { std::ranges::for_each(changes_, exchange); }

 private:
  using Change = std::pair<Var, Variable::State>;

  static void exchange(Change& change) { std::swap(change.first->state, change.second); }

  std::vector<Change> changes_;
};

}  // namespace jitscope::python
