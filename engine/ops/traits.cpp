#include "engine/ops/traits.h"

#include <algorithm>
#include <array>

namespace jitscope::ops {
namespace {

using enum Role;

constexpr auto structural_functions = std::to_array<std::string_view>({"array_split",
                                                                       "atleast_1d",
                                                                       "atleast_2d",
                                                                       "atleast_3d",
                                                                       "broadcast_arrays",
                                                                       "broadcast_to",
                                                                       "can_cast",
                                                                       "diagonal",
                                                                       "empty_like",
                                                                       "expand_dims",
                                                                       "flip",
                                                                       "imag",
                                                                       "item",
                                                                       "matrix_transpose",
                                                                       "may_share_memory",
                                                                       "moveaxis",
                                                                       "ndim",
                                                                       "ravel",
                                                                       "real",
                                                                       "reshape",
                                                                       "result_type",
                                                                       "shape",
                                                                       "shares_memory",
                                                                       "size",
                                                                       "split",
                                                                       "squeeze",
                                                                       "swapaxes",
                                                                       "tolist",
                                                                       "transpose",
                                                                       "view"});

constexpr auto functions = std::to_array<Traits>({
    {"allclose", exact, 2},
    {"copyto", exact, 2},
    {"isclose", exact, 2},
    {"meshgrid", exact, Traits::every_argument},

    {"linalg.cholesky", widens},
    {"linalg.cond", widens},
    {"linalg.det", widens},
    {"linalg.eig", widens},
    {"linalg.eigh", widens},
    {"linalg.eigvals", widens},
    {"linalg.eigvalsh", widens},
    {"linalg.inv", widens},
    {"linalg.matrix_power", widens},
    {"linalg.matrix_rank", widens},
    {"linalg.pinv", widens},
    {"linalg.qr", widens},
    {"linalg.slogdet", widens},
    {"linalg.svd", widens},
    {"linalg.svdvals", widens},
    {"linalg.lstsq", widens, 2},
    {"linalg.solve", widens, 2},
    {"polyfit", widens, 2},

    {"amax", rounds},
    {"amin", rounds},
    {"append", rounds, 2},
    {"argmax", rounds},
    {"argmin", rounds},
    {"around", rounds},
    {"clip", rounds, 3},
    {"cross", rounds, 2},
    {"diff", rounds},
    {"kron", rounds, 2},
    {"linalg.outer", rounds, 2},
    {"max", rounds},
    {"min", rounds},
    {"outer", rounds, 2},
    {"ptp", rounds},
    {"round", rounds},
    {"where", rounds, 3},
    {.name = "column_stack", .role = rounds, .joins = true},
    {.name = "concatenate", .role = rounds, .joins = true},
    {.name = "dstack", .role = rounds, .joins = true},
    {.name = "hstack", .role = rounds, .joins = true},
    {.name = "stack", .role = rounds, .joins = true},
    {.name = "vstack", .role = rounds, .joins = true},

    {"average", accumulates, 3},
    {"cumprod", accumulates},
    {"cumsum", accumulates},
    {"cumulative_prod", accumulates},
    {"cumulative_sum", accumulates},
    {"linalg.matrix_norm", accumulates},
    {"linalg.norm", accumulates},
    {"linalg.trace", accumulates},
    {"linalg.vector_norm", accumulates},
    {"mean", accumulates},
    {"nancumprod", accumulates},
    {"nancumsum", accumulates},
    {"nanmean", accumulates},
    {"nanprod", accumulates},
    {"nanstd", accumulates},
    {"nansum", accumulates},
    {"nanvar", accumulates},
    {"prod", accumulates},
    {"std", accumulates},
    {"sum", accumulates},
    {"trace", accumulates},
    {"trapezoid", accumulates, 2},
    {"var", accumulates},

    {"convolve", multiplies, 2},
    {"correlate", multiplies, 2},
    {"dot", multiplies, 2},
    {"einsum", multiplies, Traits::every_argument},
    {"inner", multiplies, 2},
    {"linalg.matmul", multiplies, 2},
    {"linalg.tensordot", multiplies, 2},
    {"linalg.vecdot", multiplies, 2},
    {"tensordot", multiplies, 2},
    {"vdot", multiplies, 2},
});

/// Their answers are about the representation, which a cast would change.
constexpr auto exact_ufuncs = std::to_array<std::string_view>(
    {"frexp", "isfinite", "isinf", "isnan", "ldexp", "nextafter", "signbit", "spacing"});
constexpr auto product_ufuncs = std::to_array<std::string_view>({"matmul", "matvec", "vecdot", "vecmat"});

}  // namespace

Traits traits_of_function(std::string_view name) {
  if (std::ranges::count(structural_functions, name) > 0) return {.role = structural};
  const auto* row = std::ranges::find(functions, name, &Traits::name);
  return row == functions.end() ? Traits{} : *row;
}

Traits traits_of_ufunc(std::string_view name, size_t inputs, std::string_view method) {
  const bool is_elementwise = method.empty() || method == "outer";
  Traits traits{.role = rounds, .inputs = is_elementwise ? inputs : 1, .is_ufunc = is_elementwise};
  if (method == "at" || std::ranges::count(exact_ufuncs, name) > 0) {
    traits.role = exact;
  } else if (std::ranges::count(product_ufuncs, name) > 0) {
    traits.role = multiplies;
  } else if (!is_elementwise && name != "maximum" && name != "minimum") {
    traits.role = accumulates;
  }
  return traits;
}

std::span<const Traits> function_traits() { return functions; }

}  // namespace jitscope::ops
