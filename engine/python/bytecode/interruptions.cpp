// CPython's internal headers need settings of their own, so this is compiled by itself.

#include "engine/python/bytecode/interruptions.h"

#include <patchlevel.h>

#if PY_MINOR_VERSION < 13
#define Py_BUILD_CORE_MODULE
#endif

#include <Python.h>

#if PY_MINOR_VERSION < 13
// The layout is the same with the compiler's own atomics, which C++ can read.
#undef HAVE_STD_ATOMIC
#include <internal/pycore_interp.h>
#include <internal/pycore_pystate.h>
#endif

namespace jitscope::python {
namespace {

#if PY_MINOR_VERSION < 13

bool is_set(const _Py_atomic_int& flag) { return __atomic_load_n(&flag._value, __ATOMIC_RELAXED) != 0; }

bool has_signal(const PyThreadState& thread) {
  return is_set(_PyRuntime.ceval.signals_pending) && _Py_ThreadCanHandleSignals(thread.interp) != 0;
}

bool has_drop_request(const PyThreadState& thread) { return is_set(thread.interp->ceval.gil_drop_request); }

#else

bool has_bit(const PyThreadState& thread, uintptr_t bit) {
  return (__atomic_load_n(&thread.eval_breaker, __ATOMIC_RELAXED) & bit) != 0;
}

// As pycore_ceval.h numbers them.
bool has_drop_request(const PyThreadState& thread) { return has_bit(thread, 1U << 0); }
bool has_signal(const PyThreadState& thread) { return has_bit(thread, 1U << 1); }

#endif

}  // namespace

bool is_interruption_pending() {
  const PyThreadState& thread = *PyThreadState_Get();
  return has_signal(thread) || thread.async_exc != nullptr;
}

bool is_lock_requested() { return has_drop_request(*PyThreadState_Get()); }

bool call_on_the_main_thread(int (*function)(void*)) {
  if (Py_AddPendingCall(function, nullptr) != 0) return false;
#if PY_MINOR_VERSION < 13
  // CPython sets this only if the thread that asks could make the call itself.
  __atomic_store_n(&PyInterpreterState_Main()->ceval.eval_breaker._value, 1, __ATOMIC_RELAXED);
#endif
  return true;
}

bool do_other_threads_exist() {
  const PyThreadState& thread = *PyThreadState_Get();
  return thread.prev != nullptr || thread.next != nullptr;
}

}  // namespace jitscope::python
