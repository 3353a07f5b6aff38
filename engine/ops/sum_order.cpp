#include "engine/ops/sum_order.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

using Kind = FoldOrder::Kind;

/// The extents of these loops, innermost first, once those that step evenly from one to the next are merged.
Sizes coalesced(const Layout& layout, const Axes& innermost_first) {
  Sizes extents;
  Size span;
  for (const size_t axis : innermost_first) {
    if (extents.empty() || layout.strides[axis] != span) extents.emplace_back(1);
    extents.back() = extents.back() * layout.shape[axis];
    span = layout.strides[axis] * layout.shape[axis];
  }
  return extents;
}

/// From 2.3, NumPy fills its buffer with whole rows, and skips it if fewer than two would fit.
FoldOrder in_whole_rows(const Sizes& loops, bool is_cast) {
  const int64_t row = loops[0].value();
  if (!is_cast && 2 * row > buffer_items) return {Kind::pairwise, row, 0};
  int64_t inner = 1;
  int64_t line = row;
  for (size_t loop = 1; loop < loops.size() && line < buffer_items; ++loop) {
    inner = line;
    line *= loops[loop].value();
  }
  return {Kind::pairwise, line, buffer_items / inner * inner};
}

}  // namespace

FoldOrder order_of_sum(Builder& builder, const Layout& items, const Axes& axes, bool is_cast) {
  const auto is_reduced = [&](size_t axis) { return std::ranges::binary_search(axes, axis); };
  Axes loops = iteration_order({items}, items.shape);
  std::erase_if(loops, [&](size_t axis) { return items.shape[axis] == 1; });
  // NumPy drops a loop of one item, and the reduced loops around it may then become the innermost.
  for (auto loop = std::ranges::find_if(loops, is_reduced); loop != loops.end(); ++loop) {
    if (!is_reduced(*loop)) require_not_one(builder, items.shape[*loop]);
  }
  Axes core(loops.rbegin(), loops.rend());
  core.erase(std::ranges::find_if_not(core, is_reduced), core.end());
  if (core.empty()) return {Kind::sequential};
  if (builder.sum_cuts == SumCuts::unknown) {
    throw Unsupported(Why::sum_order_unknown);
  }

  const Sizes extents = coalesced(items, core);
  const Size count = product(extents);
  if (builder.bounds(count).high <= buffer_items) return {Kind::pairwise, count, 0};
  if (builder.sum_cuts == SumCuts::every_buffer) return {Kind::pairwise, count, buffer_items};
  if (extents.size() == 1) return {Kind::pairwise, count, is_cast ? buffer_items : 0};
  // Loops that look apart might merge in the run.
  values_of(permuted(items, core).strides);
  return in_whole_rows(extents, is_cast);
}

bool is_single_run(Builder& builder, const FoldOrder& order, const Size& items_per_result) {
  if (order.kind != Kind::pairwise || order.line_items != items_per_result) return false;
  if (order.run_items == 0) return true;
  builder.check(builder.compare(Primitive::less_equal, items_per_result, order.run_items), Why::sum_in_steps);
  return true;
}

}  // namespace jitscope::ops
