#include "engine/python/execution/transfers.h"

#include "engine/python/execution/lock_holder.h"
#include "engine/runtime/device/mirror.h"

namespace jitscope::python {

void fetch_for_reading(PyObject* payload) {
  Mirror* mirror = mirror_of(payload);
  if (mirror == nullptr || PyArray_SIZE(as_array(payload)) == 0) return;
  const ByteRange range = memory_of(as_array(payload));
  LockHolder caller;
  mirror->bring_part_to_host(reinterpret_cast<const char*>(range.begin),
                             reinterpret_cast<const char*>(range.end), caller);
}

void fetch_for_writing(PyObject* payload) {
  Mirror* mirror = mirror_of(payload);
  if (mirror == nullptr) return;
  LockHolder caller;
  mirror->bring_to_host(caller);
  mirror->note_host_wrote();
}

void note_host_has_written(PyObject* payload) noexcept {
  Mirror* mirror = mirror_of(payload);
  if (mirror != nullptr && mirror->is_on_host) mirror->note_host_wrote();
}

void move_to_host(PyObject* payload) {
  fetch_for_writing(payload);
  end_residence(payload);
}

void wait_for(Device device) {
  LockHolder caller;
  Accelerator::of(device).wait(caller);
}

}  // namespace jitscope::python
