#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/python/routines/form.h"
#include "engine/python/routines/object_plan.h"

/// Routines that work on the objects in a list, and on their attributes. Each `ObjectPlan` here is of the
/// kind `listed`, or of a slot.
namespace jitscope::python::listed {

/// The objects whose attribute the graph knows in another way. A routine declines to touch theirs.
using Owners = std::shared_ptr<const std::vector<Slot>>;

/// Declines if there is such an object, and it has another form.
std::shared_ptr<const Routine> test(ObjectPlan place, Form form);
/// After the position come the operands of each form, and then, if there are two, a flag that it has the
/// second.
std::shared_ptr<const Routine> read(ObjectPlan place, std::vector<Form> forms, Owners others);
/// Fills operand 0 as `np.array(list)` would, from arrays in C order. It declines if there are none.
std::shared_ptr<const Routine> stack(Slot list, Form form);
/// Declines unless that attribute is `function`, bound to the item.
std::shared_ptr<const Routine> test_method(ObjectPlan place, Slot function);
/// Writes to the last operand whether they are one object.
std::shared_ptr<const Routine> compare(ObjectPlan left, ObjectPlan right);
/// Declines unless what the attribute holds can die unnoticed.
std::shared_ptr<const Routine> assign(ObjectPlan place, ObjectPlan value, Owners others);
/// Declines if the first array shares memory with another.
std::shared_ptr<const Routine> keep_apart(std::vector<ObjectPlan> arrays);
/// Copies operand 1 to the array that it is a copy of.
std::shared_ptr<const Routine> write_back(ObjectPlan place);

}  // namespace jitscope::python::listed
