#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

/// Searches among a few items, with no branches. Both give null where Python must do it.
namespace jitscope::python {

/// `min` or `max` with a `key`.
Var best_by_key(Tracer& tracer, const std::string& builtin, const Arguments& arguments);
/// `sequence.index(sought)`, among real scalars.
Var index_of_scalar(Tracer& tracer, Var sequence, Var sought);

}  // namespace jitscope::python
