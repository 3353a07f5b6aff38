#pragma once

#include "engine/python/api/residents.h"

/// Copies between the host and the device of a resident array.
namespace jitscope::python {

/// These do nothing to what is no resident. Other threads may run while they wait.
void fetch_for_reading(PyObject* payload);
void fetch_for_writing(PyObject* payload);
/// After such a write, since the device may have been given the items in the middle of it.
void note_host_has_written(PyObject* payload) noexcept;
/// For memory that the program is about to get hold of. Its tensors are on the CPU from then on.
void move_to_host(PyObject* payload);

/// Lets other threads run meanwhile.
void wait_for(Device device);

}  // namespace jitscope::python
