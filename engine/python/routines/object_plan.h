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
    listed,  ///< The item at that position of the list `items[0]`, or its attribute `items[1]`. Both are
             ///< slots, unless the first is listed too: then that instance stands for the item.
    // These have `items`.
    tuple,
    list,
    instance,  ///< Its class, and then each attribute's name and value.
  };

  Kind kind = Kind::slot;
  uint32_t index = 0;
  std::vector<ObjectPlan> items;

  /// Needs the interpreter lock.
  [[nodiscard]] py::object make(const RoutineCall& call) const;
  /// The same for a slot or a listed object, but null if there is none.
  [[nodiscard]] py::object find(const RoutineCall& call) const;

  // For a listed object.
  [[nodiscard]] bool is_attribute() const { return items.size() > 1; }
  /// Null if the position is out of range, or an attribute on the way is gone.
  [[nodiscard]] PyObject* item_of_list(const RoutineCall& call) const;
};

}  // namespace jitscope::python
