#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/routine.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// How a routine makes a Python object from its operands and the call's slots.
struct ObjectPlan {
  enum class Kind : uint8_t {
    slot,
    // For these, `index` is the operand.
    lent_array,  ///< Read-only, over the run's memory.
    written_array,
    new_array,  ///< A copy of a root.
    new_view,   ///< Of the array that is its one item.
    scalar,
    number,  ///< A Python bool, int or float.
    // These have `items`.
    tuple,
    list,
  };

  Kind kind = Kind::slot;
  uint32_t index = 0;
  std::vector<ObjectPlan> items;

  /// Needs the interpreter lock.
  [[nodiscard]] py::object make(const RoutineCall& call) const;
};

}  // namespace jitscope::python
