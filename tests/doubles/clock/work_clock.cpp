// A clock that counts work instead of time, so that a program takes as long on any machine under any load.
// It advances when the main thread makes a Python object or reads the clock. tests/support/work_clock.py
// compiles and injects it.

#include <Python.h>

#include <atomic>
#include <cstdint>

namespace {

constexpr int64_t ns_per_object = 100;
constexpr int64_t ns_per_reading = 20;

std::atomic<int64_t> time_ns = 1'000'000'000;
thread_local bool is_main_thread = false;
PyMemAllocatorEx objects;

void advance(int64_t step_ns) {
  if (is_main_thread) time_ns += step_ns;
}

void* allocate(void* context, size_t bytes) {
  advance(ns_per_object);
  return objects.malloc(context, bytes);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void start_work_clock() {
  is_main_thread = true;
  PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &objects);
  PyMemAllocatorEx counting = objects;
  counting.malloc = allocate;
  PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &counting);
}

extern "C" [[gnu::visibility("default")]] int64_t read_work_clock() {
  advance(ns_per_reading);
  return time_ns;
}
