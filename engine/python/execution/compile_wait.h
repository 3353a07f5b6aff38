#pragma once

#include "engine/runtime/compile_queue.h"

/// Waits for the compiler, during which other threads run, and which Ctrl-C ends.
namespace jitscope::python {

/// False if a signal came first. Its handler has not run, and the job goes on.
bool wait_until_interrupted(const std::shared_ptr<CompileJob>& job);
/// Runs the handlers of signals meanwhile, and throws what they raise.
void wait_through_signals(const std::shared_ptr<CompileJob>& job);
/// The same, for a job that nobody else wants.
CompileResult compile_now(std::shared_ptr<const Graph> graph, Target target);

}  // namespace jitscope::python
