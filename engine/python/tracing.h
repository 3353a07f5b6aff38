#pragma once

namespace jitscope::python {

/// Whether a debugger or a coverage tool follows this thread's lines, which a graph would hide from it.
/// Profilers do not count: they are there to measure what really runs.
bool is_traced();

}  // namespace jitscope::python
