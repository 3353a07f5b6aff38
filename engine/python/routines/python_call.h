#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/python/api/slots.h"
#include "engine/python/routines/object_plan.h"
#include "engine/python/routines/result_type.h"

namespace jitscope::python {

/// A call to a function that runs none of the program's code.
struct Invocation {
  static constexpr size_t most_arguments = 10;

  Slot function = 0;
  /// Those passed by keyword come last.
  std::vector<ObjectPlan> arguments;
  /// The tuple of their names.
  std::optional<Slot> keywords;
  /// It is written in C, never warns, and keeps the interpreter lock.
  bool is_plain = false;

  /// Null if the function raised or warned.
  [[nodiscard]] py::object make(const RoutineCall& call) const;
};

/// What a call was foreseen to give: None, one object, or a sequence of them.
struct ForeseenResults {
  struct Item {
    ResultType type;
    /// Only the call tells its extents. It writes them in place of the items, which `collector_of` then gets.
    bool has_free_extents = false;
    /// Whether an array has a `base`, if that must be checked.
    std::optional<bool> is_view;
  };

  std::vector<Item> items;
  /// The class of the sequence.
  std::optional<Slot> sequence;
};

/// Its last operands take the results, one each. It declines unless they are as foreseen.
std::shared_ptr<const Routine> python_call(std::string name, Routine::Effect effect, Invocation invocation,
                                           ForeseenResults results);
/// Writes the result at that position of the call before it to its only operand.
std::shared_ptr<const Routine> collector_of(size_t position, ResultType type);

}  // namespace jitscope::python
