#pragma once

#include <optional>

#include "engine/python/capture/tracer.h"

/// Reads variables as NumPy reads its arguments.
namespace jitscope::python {

/// Throws Unsupported, saying what this operand is instead of an array or a number.
[[noreturn]] void refuse_operand(Tracer& tracer, Var variable);

/// `np.asarray(variable, dtype)`. For a scalar the value may be shared, so it must not be written or viewed.
ValueId to_array(Tracer& tracer, Var variable, std::optional<DType> dtype = std::nullopt);
/// The same, for an op whose result is a view; it refuses scalars.
ValueId to_viewable_array(Tracer& tracer, Var variable);
/// The variable as an array, so that a Python number is no longer weak.
Var strong(Tracer& tracer, Var variable);

/// A Python int, float or complex, which takes on the dtype of the arrays that it meets; otherwise null.
py::object weak_scalar(Tracer& tracer, Var variable);

/// `np.promote_types`. It is not associative, so `np.result_type` of three dtypes needs `common_dtype`.
DType promoted(DType left, DType right);
/// `np.result_type`, in which Python numbers are weak.
DType common_dtype(Tracer& tracer, const Vars& variables);

/// What is stored into items of `dtype`. An array keeps its own, since only the store knows if any item is
/// cast.
ValueId to_stored_array(Tracer& tracer, Var variable, DType dtype);
/// `destination[...] = value`.
void assign(Tracer& tracer, ValueId destination, Var value);
/// Guards that an array of the caller's may be written.
void require_writeable(Tracer& tracer, ValueId array);
ValueId read_only_view(Tracer& tracer, ValueId array, Layout layout);
/// For a new array of which NumPy's function gives only a view. That has a `base`, cannot be resized, and is
/// never reused as a temporary.
ValueId without_ownership(Builder& builder, ValueId array);

/// `array.item()` for an array of rank 0, as it is now.
Var python_number(Tracer& tracer, ValueId array);

DType to_dtype(Tracer& tracer, Var variable);
/// An int, or a sequence of ints.
std::vector<int64_t> to_integers(Tracer& tracer, Var variable, const char* role);
/// The same, where the run may decide.
Sizes to_sizes(Tracer& tracer, Var variable, const char* role);
size_t normalised_axis(int64_t axis, size_t rank);
/// An int or a tuple of distinct ints, in the order given.
Axes to_axes(Tracer& tracer, Var variable, size_t rank);

}  // namespace jitscope::python
