#pragma once

#include "engine/python/bytecode/live_frames.h"
#include "engine/python/bytecode/running_frame.h"

/// Moves the state of a TakenLoop between CPython's frame, which is stopped, and the engine's copy.
namespace jitscope::python {

/// Without the loop's names and its countdown.
LiveFrame copy_frame(RunningFrame frame, std::shared_ptr<Code> code, int instruction);
/// The running frame goes on where the copy stands.
void hand_back(RunningFrame frame, const LiveFrame& copy);
/// The same, but it raises the pending exception there. False if it has no handler for it.
bool hand_back_raising(RunningFrame frame, const LiveFrame& copy);
/// For a frame that CPython is to run on by itself, whose own iterators are quicker.
void replace_cursors(RunningFrame frame);

/// The globals hold the loop's names whenever no graph runs, and the copy only during a run.
void load_names(LiveFrame& copy, int64_t countdown);
/// Gives what is left of the countdown.
int64_t store_names(const LiveFrame& before, LiveFrame& after);
/// Sets the unset locals that will not be read, so that one entry serves whether they are set or not.
void fill_dead_locals(LiveFrame& copy);
/// Also undoes `fill_dead_locals`, as `store_names` does.
void drop_names(LiveFrame& copy);

}  // namespace jitscope::python
