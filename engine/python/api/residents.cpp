#include "engine/python/api/residents.h"

#include <algorithm>
#include <map>
#include <span>

#include "engine/python/api/tensor.h"
#include "engine/runtime/device/mirror.h"

namespace jitscope::python {
namespace {

struct Resident {
  Mirror mirror;
  /// A weak reference to the array, whose callback ends this.
  py::object watcher;
  /// The mirror stays, since a run on another thread may be using it.
  bool has_moved_to_host = false;
};

/// By the address on the host, because a view need not have its owner as a base.
std::map<const char*, Resident>& all_residents() {
  static auto& all = *new std::map<const char*, Resident>;
  return all;
}

Resident* resident_of(PyObject* payload) {
  if (residents_alive == 0 || !PyArray_Check(payload)) return nullptr;
  const char* data = PyArray_BYTES(as_array(payload));
  const auto after = all_residents().upper_bound(data);
  if (after == all_residents().begin()) return nullptr;
  auto& [start, resident] = *std::prev(after);
  const bool is_inside = data == start || data < start + resident.mirror.bytes;
  return is_inside && !resident.has_moved_to_host ? &resident : nullptr;
}

PyObject* end_resident(PyObject* address, PyObject* /*watcher*/) {
  residents_alive -= all_residents().erase(static_cast<const char*>(PyLong_AsVoidPtr(address)));
  Py_RETURN_NONE;
}

Device first_home_among(std::span<PyObject* const> objects, int depth) {
  constexpr Py_ssize_t most_items_searched = 256;
  constexpr int deepest_nesting = 2;
  for (PyObject* object : objects) {
    Device home = home_of(is_tensor(object) ? payload_of(object) : object);
    if ((PyList_Check(object) || PyTuple_Check(object)) && depth < deepest_nesting) {
      const auto count = static_cast<size_t>(std::min(Py_SIZE(object), most_items_searched));
      home = first_home_among({PySequence_Fast_ITEMS(object), count}, depth + 1);
    }
    if (!home.is_cpu()) return home;
  }
  return {};
}

}  // namespace

Mirror* mirror_of(PyObject* payload) {
  Resident* resident = resident_of(payload);
  return resident == nullptr ? nullptr : &resident->mirror;
}

Device home_of(PyObject* payload) {
  const Mirror* mirror = mirror_of(payload);
  return mirror == nullptr ? Device{} : mirror->accelerator->device();
}

Device first_home_in(const VectorCall& call) { return first_home_among({call.arguments, call.size()}, 0); }

void make_resident(py::handle owner, Mirror mirror) {
  static PyMethodDef ending{"end_resident", end_resident, METH_O, nullptr};
  char* const data = PyArray_BYTES(as_array(owner));
  if (mirror.host != data) mirror.move_host_side_to(data);
  const py::object callback = owned(PyCFunction_New(&ending, owned(PyLong_FromVoidPtr(data)).ptr()));
  py::object watcher = owned(PyWeakref_NewRef(owner.ptr(), callback.ptr()));
  all_residents().emplace(data, Resident{std::move(mirror), std::move(watcher)});
  residents_alive = all_residents().size();
}

void make_resident(py::handle owner, Device device) {
  PyArrayObject* array = as_array(owner);
  make_resident(owner, Mirror::of_host(Accelerator::of(device), PyArray_BYTES(array), PyArray_NBYTES(array)));
}

void end_residence(PyObject* payload) {
  if (Resident* resident = resident_of(payload)) resident->has_moved_to_host = true;
}

ByteRange memory_of(PyArrayObject* array) {
  if (PyArray_SIZE(array) == 0) return {};
  const auto start = reinterpret_cast<intptr_t>(PyArray_DATA(array));
  ByteRange range{start, start + PyArray_ITEMSIZE(array)};
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    const int64_t reach = PyArray_STRIDE(array, axis) * (PyArray_DIM(array, axis) - 1);
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

}  // namespace jitscope::python
