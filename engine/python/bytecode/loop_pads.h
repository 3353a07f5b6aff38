#pragma once

#include <pybind11/pybind11.h>

/// The pads of loop_stops.h, which only CPython 3.11 has.
namespace jitscope::python {

/// A copy of the code with one more constant, `gate`, and before the head of each loop a pad, which asks
/// `bool(gate)` and which the code itself jumps over.
pybind11::object encode_pads(pybind11::handle code, pybind11::handle gate);
/// Lets a jump back of such code land on its pad, or on the head. `argument` is the one that `co_code` shows.
void aim_back_jump(pybind11::handle padded, int unit, int argument, bool at_the_pad);

/// The code to run in its place, which is itself if it has no loops or has its pads.
pybind11::object with_pads(pybind11::handle code);
/// Where the instruction ends, in what `with_pads` gave, that had that code unit before.
int end_among_pads(PyObject* padded, int old_unit);
/// What it was made from; any other code itself. Borrowed.
PyObject* without_pads(PyObject* code);

}  // namespace jitscope::python
