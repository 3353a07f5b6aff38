#include "engine/python/execution/visitor.h"

#include <cstring>

#include "engine/python/api/array_facts.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/execution/captured.h"

namespace jitscope::python {
namespace {

PooledBlock pooled_copy(const char* memory, size_t bytes) {
  PooledBlock copy(static_cast<char*>(MemoryPool::shared().allocate(bytes)));
  if (!copy) throw std::bad_alloc();
  std::memcpy(copy.get(), memory, bytes);
  return copy;
}

template <size_t word_bytes>
void write_changes(char* home, const char* before, const char* after, size_t bytes) {
  for (size_t at = 0; at < bytes; at += word_bytes) {
    if (std::memcmp(before + at, after + at, word_bytes) != 0) std::memcpy(home + at, after + at, word_bytes);
  }
}

}  // namespace

Visitor::Visitor(Accelerator& accelerator, PyObject* input, DType dtype, bool is_written) : input_(input) {
  (is_written ? fetch_for_writing : fetch_for_reading)(input);
  char* const data = data_of(input);
  const auto start = reinterpret_cast<intptr_t>(data);
  ByteRange range{start, start + item_bytes(dtype)};
  if (PyArray_CheckExact(input)) {
    range = PyArray_SIZE(as_array(input)) > 0 ? memory_of(as_array(input)) : ByteRange{start, start};
  }
  home_ = data - (start - range.begin);
  mirror = Mirror::of_host(accelerator, home_, range.bytes());
  // What lies between its items may be another input's.
  if (is_written && mirror.bytes > 0 &&
      (range.bytes() != PyArray_NBYTES(as_array(input)) || do_other_threads_exist() ||
       !has_memory_of_its_own(as_array(input)))) {
    before_ = pooled_copy(home_, mirror.bytes);
    after_ = pooled_copy(before_.get(), mirror.bytes);
    mirror.host = after_.get();
  }
  first_item = mirror.host + (data - home_);
}

void Visitor::bring_back(Caller& caller) {
  mirror.bring_to_host(caller);
  note_host_has_written(input_);
  if (!before_) return;
  // No word may span two items.
  PyArrayObject* array = as_array(input_);
  npy_intp steps = PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) steps |= PyArray_STRIDE(array, axis);
  const auto write = steps % 8 == 0 ? write_changes<8> : steps % 4 == 0 ? write_changes<4> : write_changes<1>;
  write(home_, before_.get(), after_.get(), mirror.bytes);
}

}  // namespace jitscope::python
