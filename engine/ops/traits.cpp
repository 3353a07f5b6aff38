#include "engine/ops/traits.h"

#include <algorithm>
#include <array>

namespace jitscope::ops {
namespace {

using enum Role;

struct Uncaptured {
  std::string_view name;
  Traits traits;
};

constexpr auto uncaptured_functions = std::to_array<Uncaptured>({
    {"atleast_3d", {structural}},
    {"broadcast_arrays", {structural}},
    {"can_cast", {structural}},
    {"matrix_transpose", {structural}},
    {"may_share_memory", {structural}},
    {"result_type", {structural}},
    {"shares_memory", {structural}},
    {"view", {structural}},

    {"linalg.cholesky", {widens}},
    {"linalg.cond", {widens}},
    {"linalg.det", {widens}},
    {"linalg.eig", {widens}},
    {"linalg.eigh", {widens}},
    {"linalg.eigvals", {widens}},
    {"linalg.eigvalsh", {widens}},
    {"linalg.inv", {widens}},
    {"linalg.matrix_power", {widens}},
    {"linalg.matrix_rank", {widens}},
    {"linalg.pinv", {widens}},
    {"linalg.qr", {widens}},
    {"linalg.slogdet", {widens}},
    {"linalg.svd", {widens}},
    {"linalg.svdvals", {widens}},
    {"linalg.lstsq", {widens, 2}},
    {"linalg.solve", {widens, 2}},
    {"polyfit", {widens, 2}},

    {"kron", {rounds, 2}},
    {"linalg.outer", {rounds, 2}},

    {"cumulative_prod", {accumulates}},
    {"cumulative_sum", {accumulates}},
    {"linalg.matrix_norm", {accumulates}},
    {"linalg.trace", {accumulates}},
    {"linalg.vector_norm", {accumulates}},
    {"nancumprod", {accumulates}},
    {"nancumsum", {accumulates}},
    {"nanmean", {accumulates}},
    {"nanstd", {accumulates}},
    {"nanvar", {accumulates}},
    {"trapezoid", {accumulates, 2}},

    {"convolve", {multiplies, 2}},
    {"correlate", {multiplies, 2}},
    {"linalg.matmul", {multiplies, 2}},
    {"linalg.tensordot", {multiplies, 2}},
    {"linalg.vecdot", {multiplies, 2}},
});

/// Their answers are about the representation, which a cast would change.
constexpr auto exact_ufuncs = std::to_array<std::string_view>(
    {"frexp", "isfinite", "isinf", "isnan", "ldexp", "nextafter", "signbit", "spacing"});
constexpr auto product_ufuncs = std::to_array<std::string_view>({"matmul", "matvec", "vecdot", "vecmat"});

}  // namespace

std::optional<Traits> traits_of_uncaptured(std::string_view name) {
  const auto* row = std::ranges::find(uncaptured_functions, name, &Uncaptured::name);
  return row == uncaptured_functions.end() ? std::nullopt : std::optional(row->traits);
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

}  // namespace jitscope::ops
