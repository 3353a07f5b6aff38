#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// What goes before one axis, and after it.
struct Margins {
  std::array<int64_t, 2> widths{};
  /// Scalars of the array's dtype, for the mode "constant".
  std::array<ValueId, 2> values{};
};

/// `np.pad` in the mode "constant", "edge", "wrap", "reflect" or "symmetric", with margins for every axis.
ValueId pad(Builder& builder, ValueId array, const std::vector<Margins>& margins, std::string_view mode);

}  // namespace jitscope::ops
