#pragma once

namespace jitscope::python {

/// Whether the op that is starting was written in the program's own Python code, which is all that a graph
/// could hold. An installed library counts only if the innermost dispatched function is part of it, and an
/// extension module never: it may take the result for memory of the dtype that it expects.
bool is_direct_call();

}  // namespace jitscope::python
