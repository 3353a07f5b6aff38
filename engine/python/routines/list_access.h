#pragma once

#include <memory>

#include "engine/python/api/slots.h"
#include "engine/python/routines/object_plan.h"
#include "engine/python/routines/result_type.h"

/// Routines that work on the list or tuple in a slot, as it is when their turn comes.
namespace jitscope::python::lists {

/// Puts a new list in the slot.
std::shared_ptr<const Routine> renew(Slot list, ObjectPlan made);
/// The same with `sorted(source)`, whose items must compare without running Python code.
std::shared_ptr<const Routine> renew_sorted(Slot list, ObjectPlan source, bool descends);
/// Writes it to operand 0.
std::shared_ptr<const Routine> length(Slot list);
/// Reads the item at the index in operand 0 into operand 1. It declines one that is missing or of another
/// type.
std::shared_ptr<const Routine> item(Slot list, ResultType type);
/// Declines if there is an item at the index in operand 0, and it has another type.
std::shared_ptr<const Routine> item_test(Slot list, ResultType type);
/// Fills operand 0 as `np.array(list)` would, and declines if that would have another dtype. `exactly` is the
/// type that every item must have.
std::shared_ptr<const Routine> all_items(Slot list, std::optional<ResultType> exactly);
/// Writes to operand 0 where `min`, or else `max`, would find its result. It declines unless all items are
/// floats, Python's or NumPy's, and none is a NaN.
std::shared_ptr<const Routine> position_of_extreme(Slot list, bool is_least);
/// `list.index` of the float in operand 0, likewise, into operand 1.
std::shared_ptr<const Routine> position_of_float(Slot list);
std::shared_ptr<const Routine> append(Slot list, ObjectPlan value);
/// At the index in operand 0. It declines unless a number is there, which can die unnoticed.
std::shared_ptr<const Routine> replace(Slot list, ObjectPlan value);

}  // namespace jitscope::python::lists
