#pragma once

namespace jitscope::python {

/// Null unless a debugger, a coverage tool or a profiler follows this thread's lines or calls, which a graph
/// would hide from it. Then it is the reason that people see.
const char* why_watched();

}  // namespace jitscope::python
