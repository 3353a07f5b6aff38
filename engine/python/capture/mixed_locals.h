#pragma once

#include <set>
#include <vector>

#include "engine/python/capture/tracer.h"

/// Lets paths share what follows although a local is None on one, an int on another and a float on a third.
/// The local then holds a value of each type and a tag, and the path forks only where it is used.
namespace jitscope::python {

/// The path must fork on this variable, and run the group again.
struct ReadsMixed {
  Var variable;
};

/// For whatever an instruction does more with than move it. Throws ReadsMixed.
Var unmixed(Var variable);

/// Those that it can have. Empty unless it could be part of a Mixed.
std::set<LocalType> local_types_of(Tracer& tracer, Var variable);
/// A Mixed with room for all of `types`, which must include its own.
Var as_mixed(Tracer& tracer, Var variable, const std::set<LocalType>& types);
/// Those of two values of one local, if they differ and one Mixed can hold both. Otherwise empty.
std::set<LocalType> types_to_mix(Tracer& tracer, Var first, Var second);

}  // namespace jitscope::python
