#include "engine/ops/einsum.h"

#include <algorithm>
#include <string>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

/// A character for each axis. Those of an ellipsis count from its end: 1, 2 and so on, all below 'A'.
using Labels = std::string;

constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view ellipsis = "...";
constexpr size_t most_loops = 32;

[[noreturn]] void refuse() { throw Unsupported(Why::einsum_subscripts); }

Labels labels_of(std::string_view term, size_t ellipsis_rank) {
  Labels labels;
  bool has_ellipsis = false;
  while (!term.empty()) {
    if (term.starts_with(ellipsis) && !has_ellipsis) {
      has_ellipsis = true;
      for (size_t left = ellipsis_rank; left > 0; --left) labels += static_cast<char>(left);
      term.remove_prefix(ellipsis.size());
      continue;
    }
    if (term[0] != ' ' && letters.find(term[0]) == std::string_view::npos) refuse();
    if (term[0] != ' ') labels += term[0];
    term.remove_prefix(1);
  }
  if (!has_ellipsis && ellipsis_rank > 0) refuse();
  return labels;
}

struct Subscripts {
  std::vector<Labels> operands;
  /// The result's labels, then the summed ones in alphabetical order, as NumPy's iterator has them.
  Labels loops;
  size_t result_rank = 0;
};

Subscripts parse(const Builder& builder, std::string_view text, const Values& operands) {
  const size_t arrow = text.find("->");
  std::string_view inputs = text.substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(operands)) refuse();
  Subscripts parsed;
  Labels all;
  size_t ellipsis_rank = 0;
  for (const ValueId operand : operands) {
    const std::string_view term = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(inputs.size(), term.size() + 1));
    const size_t named = labels_of(term, 0).size();
    if (named > builder.rank(operand)) refuse();
    ellipsis_rank = std::max(ellipsis_rank, builder.rank(operand) - named);
    all += parsed.operands.emplace_back(labels_of(term, builder.rank(operand) - named));
  }

  const bool is_implicit = arrow == std::string_view::npos;
  Labels& loops = parsed.loops;
  loops = labels_of(is_implicit ? ellipsis : text.substr(arrow + 2), ellipsis_rank);
  for (const char label : loops) {
    if (std::ranges::count(loops, label) > 1 || all.find(label) == Labels::npos) refuse();
  }
  for (const char label : letters) {
    if (is_implicit && std::ranges::count(all, label) == 1) loops += label;
  }
  parsed.result_rank = loops.size();
  for (const char label : letters) {
    if (all.find(label) != Labels::npos && loops.find(label) == Labels::npos) loops += label;
  }
  if (loops.size() > most_loops) throw Unsupported(Why::einsum_axes);
  return parsed;
}

/// The operand with an axis for each loop. A repeated label takes the diagonal.
Layout by_loop(const Layout& layout, const Labels& labels, const Labels& loops) {
  Layout result{Sizes(loops.size(), 1), Sizes(loops.size()), layout.offset};
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (layout.shape[axis] != layout.shape[labels.find(labels[axis])]) refuse();
    const size_t loop = loops.find(labels[axis]);
    result.shape[loop] = layout.shape[axis];
    result.strides[loop] = result.strides[loop] + layout.strides[axis];
  }
  return result;
}

Axes joined(Axes first, const Axes& second, const Axes& third) {
  for (const Axes* more : {&second, &third}) first.insert(first.end(), more->begin(), more->end());
  return first;
}

/// The result as a view of a stack of matrix products; nothing where a fused multiply and sum does as well.
std::optional<ValueId> through_matmul(Builder& builder, const LibraryFunction& loop, const Values& factors,
                                      size_t result_rank) {
  const Sizes& left = builder.shape(factors[0]);
  const Sizes& right = builder.shape(factors[1]);
  Axes batch;
  Axes rows;
  Axes columns;
  Axes summed;
  for (size_t axis = 0; axis < left.size(); ++axis) {
    if (left[axis] == right[axis]) {
      (axis < result_rank ? batch : summed).push_back(axis);
    } else if (axis < result_rank) {
      (right[axis] == 1 ? rows : columns).push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  if (rows.empty() || columns.empty() || summed.empty()) return std::nullopt;

  const auto matrices = [&](ValueId factor, const Axes& down, const Axes& across) {
    const Layout& layout = builder.layout(factor);
    Sizes shape = permuted(layout, batch).shape;
    for (const Axes* group : {&down, &across}) shape.push_back(product(permuted(layout, *group).shape));
    return reshape(builder, transposed(builder, factor, joined(batch, down, across)), shape);
  };
  const ValueId first = matrices(factors[0], rows, summed);
  const ValueId products = builder.matmul(loop, first, matrices(factors[1], summed, columns));

  const Axes order = joined(batch, rows, columns);
  const Sizes whole = broadcast_shapes(left, right);
  Sizes shape;
  Axes back(order.size());
  for (const size_t axis : order) {
    back[axis] = shape.size();
    shape.push_back(whole[axis]);
  }
  return transposed(builder, reshape(builder, products, shape), back);
}

ValueId multiplied_and_summed(Builder& builder, const Values& factors, size_t result_rank) {
  const Primitive multiply = combiner_of(Reduction::product, builder.dtype(factors[0]));
  ValueId terms = factors[0];
  for (size_t next = 1; next < factors.size(); ++next) terms = builder.map(multiply, {terms, factors[next]});
  Axes summed = c_order(builder.rank(terms));
  summed.erase(summed.begin(), summed.begin() + static_cast<ptrdiff_t>(result_rank));
  // Also over no axes: NumPy adds each product to a zero, which turns -0 into 0.
  return transposed(builder, builder.reduce(Reduction::sum, terms, summed), c_order(result_rank));
}

}  // namespace

ValueId einsum(Builder& builder, std::string_view subscripts, const Values& operands, DType dtype,
               const LibraryFunction& matmul_loop) {
  const Subscripts parsed = parse(builder, subscripts, operands);
  const size_t rank = parsed.result_rank;
  const auto spread = [&](ValueId operand, size_t position) {
    return builder.view(operand, by_loop(builder.layout(operand), parsed.operands[position], parsed.loops));
  };
  if (operands.size() == 1 && rank == parsed.loops.size()) return spread(operands[0], 0);
  if (dtype == DType::float16) {
    throw Unsupported(Why::einsum_of_float16);
  }
  // Its own loops add in several orders, and fuse some of their products.
  if (builder.math == Math::exact && is_inexact(dtype) &&
      (rank < parsed.loops.size() || operands.size() > 2 || is_complex(dtype))) {
    throw Unsupported(Why::einsum_rounds);
  }

  builder.begin_step("");  // NumPy's einsum reports no floating-point errors.
  std::vector<Layout> layouts;
  Sizes shape;
  Values factors;
  for (size_t position = 0; position < operands.size(); ++position) {
    layouts.push_back(builder.layout(spread(operands[position], position)));
    shape = broadcast_shapes(shape, layouts.back().shape);
    factors.push_back(spread(builder.cast(operands[position], dtype), position));
  }
  const std::optional<ValueId> products = factors.size() == 2 && is_inexact(dtype)
                                              ? through_matmul(builder, matmul_loop, factors, rank)
                                              : std::nullopt;
  Axes order = iteration_order(layouts, shape);
  std::erase_if(order, [&](size_t axis) { return axis >= rank; });
  return copy_in_order(builder, products ? *products : multiplied_and_summed(builder, factors, rank), order);
}

}  // namespace jitscope::ops
