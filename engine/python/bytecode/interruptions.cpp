// CPython's internal headers need settings of their own, so this is compiled by itself.

#include "engine/python/bytecode/interruptions.h"

#define Py_BUILD_CORE_MODULE
#include <Python.h>

// The layout is the same with the compiler's own atomics, which C++ can read.
#undef HAVE_STD_ATOMIC
#include <internal/pycore_interp.h>
#include <internal/pycore_pystate.h>
#include <internal/pycore_runtime.h>

#include <utility>

namespace jitscope::python {
namespace {

#if PY_MINOR_VERSION < 13

bool is_set(const _Py_atomic_int& flag) { return __atomic_load_n(&flag._value, __ATOMIC_RELAXED) != 0; }

bool has_signal(const PyThreadState& thread) {
  return is_set(_PyRuntime.ceval.signals_pending) && _Py_ThreadCanHandleSignals(thread.interp) != 0;
}

bool has_drop_request(const PyThreadState& thread) { return is_set(thread.interp->ceval.gil_drop_request); }

void remind_of_what_is_due(const PyThreadState& thread) {
#if PY_MINOR_VERSION < 12
  const bool has_calls = is_set(thread.interp->ceval.pending.calls_to_do);
#else
  const bool has_calls = is_set(_PyRuntime.ceval.pending_mainthread.calls_to_do);
#endif
  if (has_calls || has_signal(thread)) {
    __atomic_store_n(&thread.interp->ceval.eval_breaker._value, 1, __ATOMIC_RELAXED);
  }
}

#else

bool has_bit(const PyThreadState& thread, uintptr_t bit) {
  return (__atomic_load_n(&thread.eval_breaker, __ATOMIC_RELAXED) & bit) != 0;
}

// As pycore_ceval.h numbers them.
constexpr uintptr_t drop_request_bit = 1U << 0;
constexpr uintptr_t signal_bit = 1U << 1;
constexpr uintptr_t pending_call_bit = 1U << 2;

bool has_drop_request(const PyThreadState& thread) { return has_bit(thread, drop_request_bit); }
bool has_signal(const PyThreadState& thread) { return has_bit(thread, signal_bit); }

void remind_of_what_is_due(PyThreadState& thread) {
  const bool has_calls =
      __atomic_load_n(&_PyRuntime.ceval.pending_mainthread.npending, __ATOMIC_RELAXED) != 0;
  const bool is_tripped = __atomic_load_n(&_PyRuntime.signals.is_tripped, __ATOMIC_RELAXED) != 0;
  const uintptr_t due = (has_calls ? pending_call_bit : 0) | (is_tripped ? signal_bit : 0);
  if (due != 0) __atomic_fetch_or(&thread.eval_breaker, due, __ATOMIC_RELAXED);
}

#endif

}  // namespace

bool is_interruption_pending() {
  const PyThreadState& thread = *PyThreadState_Get();
  return has_signal(thread) || thread.async_exc != nullptr;
}

bool is_lock_requested() { return has_drop_request(*PyThreadState_Get()); }

// CPython attends to both on the main thread alone, so for a while no thread is that.
DeferredSignals::DeferredSignals() {
  if (_PyRuntime.main_thread == PyThread_get_thread_ident()) {
    main_thread_ = std::exchange(_PyRuntime.main_thread, 0);
  }
}

DeferredSignals::~DeferredSignals() {
  if (main_thread_ == 0) return;
  __atomic_store_n(&_PyRuntime.main_thread, main_thread_, __ATOMIC_SEQ_CST);
  remind_of_what_is_due(*PyThreadState_Get());
}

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
