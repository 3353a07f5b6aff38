#pragma once

#include <string>
#include <vector>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Null unless the callee is a method that draws, of a Generator or a RandomState that is its first argument,
/// or one of the two that the `random` module is built on.
Var draw_from_generator(Tracer& tracer, Var callee, const Arguments& arguments);

/// The methods that it knows.
std::vector<std::string> drawing_names();

}  // namespace jitscope::python
