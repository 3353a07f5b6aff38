#pragma once

#include <vector>

#include "engine/python/new_array.h"
#include "engine/python/slots.h"

namespace jitscope::python {

/// What is left of a function once its graph has run: building the result, and assigning attributes.
struct Epilogue {
  /// Appends one object to the slots.
  struct Step {
    enum class Kind : uint8_t {
      constant,
      view,
      scalar,   ///< The item of an array of rank 0.
      convert,  ///< `object(operand)`, where `object` is float, int or bool.
      tuple,
      list,
      dict,  ///< `object` is the tuple of keys.
      slice,
    };

    Kind kind;
    std::vector<Slot> operands;
    py::object object;
    ArraySpec view;
  };

  struct AttributeStore {
    Slot owner;
    py::object name;
    Slot value;
  };

  std::vector<Step> steps;
  std::vector<AttributeStore> stores;
  Slot result = 0;

  /// The slots must hold what the guards fetched, then the graph's results.
  py::object run(Slots& slots) const;
};

}  // namespace jitscope::python
