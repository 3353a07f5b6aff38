#pragma once

#include <functional>

#include "engine/python/bytecode/live_frames.h"
#include "engine/python/capture/tracer.h"

/// How frames come to be on the path.
namespace jitscope::python {

/// Throws Unsupported, having changed nothing, if Python had better make the call. `has_other_ways` says
/// whether array data could keep a frame from getting here; without it, any branch so far counts.
void push_frame(Tracer& tracer, const var::Entering& call,
                const std::function<bool(const Frame&)>& has_other_ways = {});
/// The objects of the frames are the arguments of the slots, in the order of `objects_in`.
void restore_frames(Tracer& tracer, const LiveFrames& frames);
std::vector<PyObject*> objects_in(const LiveFrames& frames);
/// Retraces if the innermost frame is a library's, so that one callback stands for all of it.
void leave_library_to_python(Tracer& tracer);

}  // namespace jitscope::python
