#pragma once

#include <optional>

#include "engine/python/capture/tracer.h"

/// Iterators as plain data, so that a loop can carry one and an exit can hand it to Python.
namespace jitscope::python {

/// Gives an Iterator.
Var iterate(Tracer& tracer, Var iterable);
/// The same for a `for` loop, which it decides whether to unroll.
Var iterate_in_loop(Tracer& tracer, Var iterable);
/// Gives a Python bool, constant or not, and changes nothing.
Var has_next(Tracer& tracer, Var iterator);
/// Only where `has_next` holds. It adds no check.
Var take_next(Tracer& tracer, Var iterator);
/// How many items it must have, which have to be few.
Vars items_of(Tracer& tracer, Var iterable);

/// An upper bound, if one is known.
std::optional<int64_t> items_left(Tracer& tracer, Var iterator);
/// A guess at the same, for the call at hand.
std::optional<double> likely_items(Tracer& tracer, Var iterator);
/// What a loop over it can be at best: Python objects cannot be picked by a position in a register.
LoopPlan best_plan_for(Tracer& tracer, Var iterator);
bool reads_open_sequence(Tracer& tracer, Var iterator);

/// As `operator.index` gives it.
Var to_index(Tracer& tracer, Var variable, const char* role);
Var make_range(Tracer& tracer, const Vars& arguments);
Var zip(Tracer& tracer, const Vars& arguments, bool strict);
Var enumerate(Tracer& tracer, const Vars& arguments);
Var reversed(Tracer& tracer, const Vars& arguments);

/// Has a `for` loop take like objects from its lists at run time, instead of being unrolled over many.
void open_long_lists(Tracer& tracer, Var variable);

}  // namespace jitscope::python
