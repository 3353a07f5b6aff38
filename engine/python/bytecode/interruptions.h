#pragma once

/// What the interpreter would attend to at its next loop or call. The questions need the interpreter lock,
/// and none runs or clears anything.
namespace jitscope::python {

/// A signal's handler is due on this thread, or another thread has sent it an exception.
bool is_interruption_pending();
/// Another thread has waited its time for the interpreter lock.
bool is_lock_requested();
bool do_other_threads_exist();

/// While it lives, Python code on this thread runs no signal's handler and no pending call. They stay due.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

 private:
  /// 0 on any other thread, where there is nothing to defer.
  unsigned long main_thread_ = 0;
};

/// As Py_AddPendingCall, but the main thread notices at once, whichever thread asks. It needs no lock.
bool call_on_the_main_thread(int (*function)(void*));

}  // namespace jitscope::python
