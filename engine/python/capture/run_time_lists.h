#pragma once

#include "engine/python/capture/python_scalars.h"

/// Python's own lists, as a graph reads and changes them while it runs. Guards read nothing of a list that
/// the graph changes, since they would see it as it was at the start.
namespace jitscope::python {

/// A list or tuple whose length the guards leave free.
bool is_open_sequence(Tracer& tracer, Var variable);
bool is_changed_list(Tracer& tracer, Var variable);
/// Whether a graph can take its items one by one: they seem to be scalars of one type.
bool holds_like_scalars(Tracer& tracer, Var sequence);

/// A Sequence, unless a list from this place has been seen to grow in a loop, or `will_grow` in one.
Var build_list(Tracer& tracer, Vars items, bool will_grow = false);
/// `sorted` of a vector or a sequence, into a list that Python holds. Null unless it has real scalars of one
/// type.
Var sorted_real_list(Tracer& tracer, Var source, bool descends);
/// For two paths that have come to one place. It retraces if a list is longer on the later.
void make_growing_lists_real(Tracer& tracer, const Path& earlier, const Path& later, bool only_of_scalars);

/// Both throw Unsupported where Python must do it. They may retrace.
void append_to_list(Tracer& tracer, Var list, Var value);
void store_in_list(Tracer& tracer, Var list, Var index, Var value);

Var length_of_changed_list(Tracer& tracer, Var list);
/// Null unless the item is a scalar. `sequence` has a slot.
Var load_from_list(Tracer& tracer, Var sequence, Var index);
/// For a loop over like scalars, which may check only before it branches on whether there is another item.
void check_next_item(Tracer& tracer, Var sequence, Var position);
Var take_checked_item(Tracer& tracer, Var sequence, Var position);
/// `np.array(sequence)`, for an open one of floats or ints.
std::optional<ValueId> array_from_list(Tracer& tracer, Var sequence);
/// The same, for one of like small arrays.
std::optional<ValueId> array_from_rows(Tracer& tracer, Var sequence);
/// Checks that all items are scalars of one type, so that a builtin which reads them runs no code of the
/// program's.
std::optional<ScalarType> check_like_scalars(Tracer& tracer, Var sequence);
/// `min` or `max`, and `sequence.index(sought)`. Null unless it is open, and holds floats.
Var extreme_of_floats(Tracer& tracer, Var sequence, bool is_least);
Var index_of_float(Tracer& tracer, Var sequence, Var sought);

/// Guards that no list is reached both by guards and by the run. It may retrace.
void guard_run_time_lists(Tracer& tracer);

}  // namespace jitscope::python
