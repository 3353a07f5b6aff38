#include "engine/kernel/parallel_scatter.h"

#include <algorithm>

namespace jitscope {

std::vector<Statement> parallel_scatter(const Statement& scatter, std::vector<Buffer>& buffers) {
  constexpr DType number = DType::uint32;
  if (!scatter.result.is_indirect || scatter.extents.empty()) return {};
  const Operand& value = scatter.operands[0];
  const Operand& offsets = scatter.operands[1];
  const size_t loops = scatter.extents.size();
  Statement any_order = scatter;
  any_order.kind = Statement::Kind::map;
  // The loops over indices first, and then those over the items that one index stands for.
  Axes order = c_order(loops);
  const auto picks = [&](size_t loop) { return offsets.access.strides[loop] != 0; };
  const Axes within(std::ranges::stable_partition(order, picks).begin(), order.end());
  const auto varies = [&](size_t loop) { return picks(loop) && value.access.strides[loop] != 0; };
  if (std::ranges::none_of(order, varies)) return {any_order};
  if (item_bytes(scatter.result.dtype) < item_bytes(number)) return {};

  std::vector<Statement> steps;
  const auto store = [&](Primitive primitive, std::vector<Operand> operands, Access result) {
    Statement& step = steps.emplace_back(any_order);
    step.primitive = primitive;
    step.operands = std::move(operands);
    step.result = std::move(result);
    step.is_visible_store = step.is_visible_store && step.result.is_indirect;
    return Operand{.access = step.result};
  };
  const auto map = [&](Primitive primitive, std::vector<Operand> operands, DType dtype) {
    const auto buffer = static_cast<BufferId>(buffers.size());
    buffers.push_back({Storage::temporary, product(scatter.extents) * item_bytes(dtype)});
    return store(primitive, std::move(operands),
                 {buffer, dtype, 0, dense_layout(scatter.extents, item_bytes(dtype), order).strides});
  };
  Operand values = map(Primitive::copy, {value}, scatter.result.dtype);
  Sizes counts = scatter.extents;
  for (const size_t loop : within) counts[loop] = 1;
  Operand position{Operand::Kind::position,
                   {.dtype = DType::int64, .strides = dense_layout(counts, 1, order).strides}};
  Size bytes_per_index = item_bytes(scatter.result.dtype);
  for (const size_t loop : order) {
    (picks(loop) ? values : position).access.strides[loop] = 0;
    if (!picks(loop)) bytes_per_index = bytes_per_index * scatter.extents[loop];
  }
  values.access.is_indirect = true;
  Access ballots = scatter.result;
  ballots.dtype = number;

  store(Primitive::copy, {Operand::of(Scalar::of(number, 0), loops), offsets}, ballots);
  store(Primitive::maximum, {map(Primitive::cast, {position}, number), offsets}, ballots);
  const Operand winner =
      map(Primitive::cast, {map(Primitive::copy, {{.access = ballots}, offsets}, number)}, DType::int64);
  const Operand step{Operand::Kind::position, {0, DType::int64, bytes_per_index, Sizes(loops)}};
  const Operand won = map(Primitive::copy, {values, map(Primitive::multiply, {winner, step}, DType::int64)},
                          scatter.result.dtype);
  store(Primitive::copy, {won, offsets}, scatter.result);
  return steps;
}

}  // namespace jitscope
