#pragma once

#include <utility>
#include <vector>

#include "engine/python/capture/tracer.h"

/// Indexing with arrays of integers or bools.
namespace jitscope::python {

struct Selection {
  /// What the ints and slices leave.
  ValueId view = 0;
  /// NumPy gives a scalar, and not a view.
  bool is_item = false;
  /// Each array of the index, after the first axis of the view that it applies to.
  std::vector<std::pair<size_t, ValueId>> indices;
  /// Where in the result the axes of those arrays go.
  size_t first_result_axis = 0;
};

/// Throws Unsupported for an array that is no index.
int64_t axes_taken_by(const Builder& builder, ValueId index);
ValueId load_selected(Tracer& tracer, const Selection& selection);
void store_selected(Tracer& tracer, const Selection& selection, Var value);

/// As `ops::where_true`. On the host, it skips through what is false.
ValueId where_true(Tracer& tracer, ValueId mask, const Sizes& steps);

}  // namespace jitscope::python
