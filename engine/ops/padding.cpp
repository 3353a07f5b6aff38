#include "engine/ops/padding.h"

#include <iomanip>
#include <sstream>
#include <string>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

/// The items of `inner` that fill a margin of `width` along `axis`.
Layout source_of_margin(const Layout& inner, size_t axis, int64_t width, bool is_after,
                        std::string_view mode) {
  const Size& extent = inner.shape[axis];
  const int64_t skipped = mode == "reflect" ? 1 : 0;
  const int64_t needed = mode == "edge" ? 1 : width + skipped;
  if (extent.value() < needed) throw Unsupported(Why::pad_too_wide);
  if (mode == "edge") return sliced(inner, axis, is_after ? extent - 1 : 0, 1);
  if (mode == "wrap") return sliced(inner, axis, is_after ? 0 : extent - width, width);
  return sliced(inner, axis, is_after ? extent - 1 - skipped : needed - 1, width, -1);
}

}  // namespace

ValueId pad(Builder& builder, ValueId array, const std::vector<Margins>& margins, std::string_view mode) {
  if (mode != "constant" && mode != "edge" && mode != "wrap" && mode != "reflect" && mode != "symmetric") {
    throw Unsupported(Why::pad_mode, (std::ostringstream() << std::quoted(mode, '\'')).str());
  }
  const Sizes& extents = builder.shape(array);
  Sizes shape = extents;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] + margins[axis].widths[0] + margins[axis].widths[1];
  }
  const ValueId result = builder.allocate(builder.dtype(array), shape, order_named(builder, 'A', array));
  // The part in which the axes before `first` have their margins, and the others not yet.
  const auto padded_before = [&](size_t first) {
    Layout layout = builder.layout(result);
    for (size_t axis = first; axis < shape.size(); ++axis) {
      layout = sliced(layout, axis, margins[axis].widths[0], extents[axis]);
    }
    return layout;
  };
  builder.store(builder.view(result, padded_before(0)), array);

  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const size_t side : {0, 1}) {
      const int64_t width = margins[axis].widths[side];
      if (width == 0) continue;
      const ValueId source =
          mode == "constant"
              ? margins[axis].values[side]
              : builder.view(result, source_of_margin(padded_before(axis), axis, width, side == 1, mode));
      const Layout margin = sliced(padded_before(axis + 1), axis, side == 0 ? 0 : shape[axis] - width, width);
      builder.store(builder.view(result, margin), source);
    }
  }
  return result;
}

}  // namespace jitscope::ops
