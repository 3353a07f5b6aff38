#pragma once

/// Has a function called every few milliseconds, with the interpreter lock, while anything wants that. The
/// main thread makes the call between two instructions. A thread of ours does only if the main one is blocked
/// while others run.
///
/// All of this needs the interpreter lock.
namespace jitscope::python::ticker {

/// `look` gives whether it found anything new. The ticks grow further apart while it does not.
void begin_wanting(bool (*look)());
void end_wanting();
/// For good, before the interpreter ends.
void stop();

}  // namespace jitscope::python::ticker
