// A clock that leaps by chance, so that a loop of a few iterations turns hot, and is entered and left, at any
// of them. It also calls a function at random places of the main thread's code. tests/support/loop_dice.py
// compiles and injects it.

#include <Python.h>

#include <atomic>
#include <cstdint>
#include <random>

namespace {

std::atomic<int64_t> time_ns = 1'000'000'000;
thread_local bool is_main_thread = false;
std::minstd_rand dice;  // NOLINT(bugprone-random-generator-seed): each program seeds it.
PyObject* interruption = nullptr;
bool is_pending = false;

int interrupt_by_chance(void* /*unused*/) {
  // CPython makes up to 32 of these calls in a row.
  const bool is_due = interruption != nullptr && dice() % 48 == 0;
  PyObject* result = is_due ? PyObject_CallNoArgs(interruption) : Py_NewRef(Py_None);
  Py_XDECREF(result);
  // Last, since from 3.13 CPython forgets a request while the code of a pending call runs.
  is_pending = interruption != nullptr && Py_AddPendingCall(interrupt_by_chance, nullptr) == 0;
  return result == nullptr ? -1 : 0;
}

}  // namespace

/// With None, it stops calling.
extern "C" [[gnu::visibility("default")]] void throw_dice(unsigned seed, PyObject* function) {
  is_main_thread = true;
  dice.seed(seed);
  interruption = function == Py_None ? nullptr : function;
  if (!is_pending) interrupt_by_chance(nullptr);
}

extern "C" [[gnu::visibility("default")]] int64_t read_dice_clock() {
  if (is_main_thread) time_ns += static_cast<int64_t>(dice() % 3 == 0 ? dice() % 9'000'000 : dice() % 1000);
  return time_ns;
}
