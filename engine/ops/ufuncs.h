#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// One output of a ufunc, with the loop that NumPy's promotion picked for it.
struct UfuncCall {
  std::string_view name;
  Values inputs;
  std::vector<DType> input_dtypes;
  DType output_dtype = DType::float64;
  /// Its `loop` is null if NumPy publishes none for these dtypes.
  LibraryFunction numpy_loop;
  /// An operator on NumPy scalars, where integer overflow warns.
  bool on_scalars = false;
  /// Where NumPy would write the result.
  std::optional<ValueId> out;
  /// Whether NumPy's complex products and magnitudes round as the primitives do.
  bool has_usual_complex_loops = true;
  /// Whether its `power` squares for a lone exponent of 2, and its `clip` treats lone bounds apart.
  bool has_lone_shortcuts = true;
};

/// A new array. A ufunc with no row in the table, or dtypes that its row declines, runs NumPy's own loop.
ValueId apply_ufunc(Builder& builder, const UfuncCall& call);

/// The reduction that `ufunc.reduce` performs, if the engine has it.
std::optional<Reduction> reduction_of(std::string_view ufunc);

/// Gives `value` itself if it is real.
ValueId conjugate(Builder& builder, ValueId value);

/// `np.where`, on choices that already share a dtype.
ValueId where(Builder& builder, ValueId condition, ValueId if_true, ValueId if_false);

}  // namespace jitscope::ops
