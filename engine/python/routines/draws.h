#pragma once

#include <memory>

#include "engine/graph/routine.h"
#include "engine/python/api/slots.h"
#include "engine/python/routines/distributions.h"

/// Routines that draw from NumPy's generators without calling their methods. Each is first tried against the
/// method, once in a process, and is null if this NumPy draws in another way.
namespace jitscope::python::draws {

struct Generator {
  Slot slot = 0;
  GeneratorClass kind = GeneratorClass::generator;
  /// Other threads exist. A routine then declines while one of them holds the generator's lock.
  bool is_shared = false;
};

/// The operands are the parameters, as scalars or laid out like the result, and then the result. It declines
/// unless the distribution accepts them all.
std::shared_ptr<const Routine> from(const Generator& generator, const Distribution& distribution);
/// Fills operand 2 with int64s from operand 0 up to and with operand 1, which must not be below it.
std::shared_ptr<const Routine> integers(const Generator& generator);
/// Fills operand 1 with positions in operand 0, a dense vector of probabilities. It declines unless they are
/// that.
std::shared_ptr<const Routine> weighted(const Generator& generator);
/// Shuffles operand 0, a vector.
std::shared_ptr<const Routine> shuffle(const Generator& generator);

}  // namespace jitscope::python::draws
