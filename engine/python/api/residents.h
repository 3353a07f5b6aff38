#pragma once

#include <cstddef>

#include "engine/core/device.h"
#include "engine/kernel/access.h"
#include "engine/python/api/numpy_api.h"
#include "engine/python/api/slots.h"

namespace jitscope {
struct Mirror;
}

/// The payload of a tensor on a device is a NumPy array all the same, so that NumPy makes its views and
/// guards read its layout. The array that owns the memory is a resident: it has a Mirror, and its items on
/// the host may be stale, or pages that were never touched. So whatever reads them must fetch them first, and
/// no payload may reach the program.
namespace jitscope::python {

inline size_t residents_alive = 0;

/// Null for anything but a resident or a view of one.
Mirror* mirror_of(PyObject* payload);
/// The CPU for all the rest.
Device home_of(PyObject* payload);
/// That of the first resident among the arguments, be it a tensor or in a short list or tuple.
Device first_home_in(const VectorCall& call);

/// `owner` owns its memory, and nothing else knows of it yet. The mirror's host side moves there.
void make_resident(py::handle owner, Mirror mirror);
/// The same, for items that the host has written.
void make_resident(py::handle owner, Device device);

/// From now on `mirror_of` gives null for its memory.
void end_residence(PyObject* payload);

/// The addresses from its lowest item to past its highest.
ByteRange memory_of(PyArrayObject* array);

}  // namespace jitscope::python
