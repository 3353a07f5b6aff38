#pragma once

#include "engine/python/eager/op.h"

namespace jitscope::python {

/// As `Op::run_in_numpy`, for operands that may live on devices. It fetches what the op needs, and new arrays
/// belong to the call's device.
py::object run_on_host(const Op& op, const VectorCall& call);
/// The array of rank 0 for a subscript that gives one item.
py::object view_of_item(PyObject* array, PyObject* index);

}  // namespace jitscope::python
