#pragma once

#include "engine/python/capture/tracer.h"

/// Python's dicts of scalars, under keys that only the run knows: integers, and tuples of those and of
/// strings. Guards read nothing of such a dict. Each of these gives null or false for anything else, and may
/// retrace.
namespace jitscope::python {

/// `fallback` is the default of `get`, or null for a subscript.
Var load_from_open_dict(Tracer& tracer, Var dict, Var key, Var fallback);
bool store_in_open_dict(Tracer& tracer, Var dict, Var key, Var value);
Var find_in_open_dict(Tracer& tracer, Var dict, Var key);

/// Guards that none of them is a dict that guards read.
void guard_run_time_dicts(Tracer& tracer);

}  // namespace jitscope::python
