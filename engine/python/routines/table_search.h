#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/graph/routine.h"

/// Looks up keys in a table. All operands are dense and in C order. On a table that is not sorted, or has a
/// NaN, NumPy's result depends on its way of searching, so these decline.
namespace jitscope::python {

struct Search {
  /// A key goes after the items that equal it.
  bool is_right = false;
  /// As for `digitize`.
  bool table_may_fall = false;
};

/// `np.searchsorted`. The operands are the table and the keys, both `float64` or both `int64`, and the
/// positions.
std::shared_ptr<const Routine> sorted_search(std::string name, DType dtype, Search search);

/// `np.interp`. The operands are its `xp`, `x`, `fp`, `left` and `right`, and the results.
std::shared_ptr<const Routine> interpolation();

/// What that gives for an `x` between `xs[0]` and `xs[1]`.
double interpolate_between(const double* xs, const double* ys, double x);

}  // namespace jitscope::python
