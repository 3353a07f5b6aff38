#pragma once

/// What the interpreter would attend to at its next loop or call. All need the interpreter lock, and none
/// runs or clears anything.
namespace jitscope::python {

/// A signal's handler is due on this thread, or another thread has sent it an exception.
bool is_interruption_pending();
/// Another thread has waited its time for the interpreter lock.
bool is_lock_requested();
bool do_other_threads_exist();

}  // namespace jitscope::python
