#pragma once

#include <cstdint>
#include <optional>

#include "engine/records/samples.h"

/// What Linux knows of this process.
namespace jitscope::python {

/// The time that a thread has spent on a processor. Nothing if it has ended.
std::optional<int64_t> processor_time_ns(ThreadId thread);
/// Whether it is on a processor, or only waits for one.
bool is_runnable(ThreadId thread);
/// That of all its threads.
int64_t process_time_ns();
/// The caller included.
int64_t runnable_threads_of_the_machine();
int cores_of_this_thread();

int64_t resident_bytes();
int64_t peak_resident_bytes();

/// Gives the calling thread a table of file descriptors of its own, which is empty. The files that it opens
/// then take no number from the program, and the program cannot close them.
void keep_descriptors_apart();
/// Asks that the calling thread run as soon as its timer ends. Otherwise, on busy cores, it would run when
/// another thread goes to sleep, and so find threads asleep more often than they are.
void wake_promptly();

}  // namespace jitscope::python
