#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// What must be known of a function that runs none of the program's code, and keeps nothing.
enum class Habit : uint8_t {
  pure,
  counts_items,  ///< Its results are as long as its operands' items make them.
  writes,        ///< It changes its first array, and nothing else.
  plain,         ///< On real scalars, see `Invocation::is_plain`.
};

/// Calls it in the middle of the graph. Throws Unsupported if what it gives cannot be foreseen.
Var add_call_node(Tracer& tracer, const std::string& name, py::handle function, Habit habit,
                  Arguments arguments);
/// `min`, `max` or `sum` of an open sequence. Null unless it holds scalars of one type.
Var call_on_list(Tracer& tracer, const std::string& name, py::handle builtin, Var list);

}  // namespace jitscope::python
