#pragma once

#include <functional>

#include "engine/python/capture/tracer.h"

/// Generator expressions that one instruction uses up, as in `sum(a * b for a, b in pairs)`. See
/// straight_run.h.
namespace jitscope::python {

/// Throws Unsupported unless it is about to be used up, or passed on.
Var make_generator(Tracer& tracer, Var function, Var source);
/// Hands over each item as it comes.
void run_generator(Tracer& tracer, Var generator, const std::function<void(Var)>& take);
/// The tuple of a generator's items; any other variable as it is.
Var used_up(Tracer& tracer, Var variable);

}  // namespace jitscope::python
