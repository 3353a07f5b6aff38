#pragma once

#include "engine/python/capture/tracer.h"

/// The builtins that ask what an object is. Each gives null where only Python can tell.
namespace jitscope::python {

Var is_instance(Tracer& tracer, const Vars& arguments);
Var type_of(Tracer& tracer, const Vars& arguments);
Var is_callable(Tracer& tracer, const Vars& arguments);
Var has_attribute(Tracer& tracer, const Vars& arguments);
Var get_attribute(Tracer& tracer, const Vars& arguments);

}  // namespace jitscope::python
