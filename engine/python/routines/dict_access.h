#pragma once

#include <memory>

#include "engine/python/api/slots.h"
#include "engine/python/routines/object_plan.h"
#include "engine/python/routines/result_type.h"

/// Routines that work on the dict or defaultdict in a slot. Each makes its key from the first operands.
namespace jitscope::python::dicts {

/// Writes to its last operand whether the key is there.
std::shared_ptr<const Routine> contains(Slot dict, ObjectPlan key);
/// Writes the value to its last operand, and declines one of another type. For a missing key it takes
/// `fallback`, or else the 0 that a defaultdict of ints or floats would add.
std::shared_ptr<const Routine> value(Slot dict, ObjectPlan key, std::optional<ObjectPlan> fallback,
                                     ResultType type);
/// It declines if that would replace anything but a number, which can die unnoticed.
std::shared_ptr<const Routine> assign(Slot dict, ObjectPlan key, ObjectPlan value);

bool is_defaultdict(PyObject* object);
/// What it adds for a missing key. Null unless that is 0 or 0.0.
py::object default_of(PyObject* dict);

}  // namespace jitscope::python::dicts
