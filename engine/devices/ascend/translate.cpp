#include "engine/devices/ascend/translate.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/core/errors.h"
#include "engine/devices/ascend/composer.h"
#include "engine/reasons/why.h"

namespace jitscope::ascend {
namespace {

using Kind = Statement::Kind;
using Value = Composer::Value;

constexpr size_t most_axes = 8;
constexpr size_t most_axes_of_matrices = 6;

struct Loop {
  int64_t extent = 1;
  /// In bytes: of each operand, and then of the result.
  Integers strides;
  bool is_reduced = false;
  /// The operator needs it as an axis of its own.
  bool is_fixed = false;

  [[nodiscard]] bool continues_with(const Loop& inner) const {
    const auto is_even = [&](int64_t outer, int64_t next) { return outer == next * inner.extent; };
    return !is_fixed && !inner.is_fixed && is_reduced == inner.is_reduced &&
           std::ranges::equal(strides, inner.strides, is_even);
  }
};

bool touches(const Statement& statement, bool (*is_wanted)(DType)) {
  return is_wanted(statement.result.dtype) ||
         std::ranges::any_of(statement.operands,
                             [&](const Operand& operand) { return is_wanted(operand.access.dtype); });
}

/// The loop along which a running sum of integers reads its own last result. Throws for any other order.
size_t scanned_loop(const Statement& statement) {
  const Access& result = statement.result;
  if (result.is_indirect) throw Unsupported(Why::ascend_scatter);
  const Access& previous = statement.operands.front().access;
  const auto found = std::ranges::find(result.strides, result.offset - previous.offset);
  if (statement.primitive != Primitive::add || !is_integer(result.dtype) || found == result.strides.end() ||
      previous.buffer != result.buffer || previous.strides != result.strides) {
    throw Unsupported(Why::ascend_accumulation);
  }
  return found - result.strides.begin();
}

TensorView without_axis(TensorView view, size_t axis) {
  view.shape.erase(view.shape.begin() + static_cast<ptrdiff_t>(axis));
  view.strides.erase(view.strides.begin() + static_cast<ptrdiff_t>(axis));
  return view;
}

/// Turns the loops of a statement into the axes of arrays. Without a run, it takes typical sizes.
class Translation {
 public:
  struct Run {
    const std::vector<Buffer>& buffers;
    const TaskMemory& memory;
  };

  Translation(const Statement& statement, const Run* run)
      : statement_(statement), run_(run), loops_(fewest_loops()), composer_(loops_.size()) {}

  Composition compose() && {
    if (touches(statement_, is_complex)) throw Unsupported(Why::ascend_complex);
    if (has_empty_loop(false)) return {};
    const bool is_matmul = statement_.kind == Kind::matmul;
    const size_t rank = loops_.size() - (is_matmul ? 1 : 0);
    if (const size_t most = is_matmul ? most_axes_of_matrices : most_axes; rank > most) {
      throw Unsupported(Why::ascend_rank, most);
    }
    TensorView destination = view_of(statement_.result, statement_.operands.size());
    for (size_t axis = 0; axis < loops_.size(); ++axis) {
      if (!loops_[axis].is_reduced && destination.shape[axis] != loops_[axis].extent) {
        throw Unsupported(Why::ascend_repeated_store);
      }
    }
    if (is_matmul) destination = without_axis(destination, rank);
    const Value value = has_empty_loop(true) ? identity_of(is_matmul ? Reduction::sum : statement_.reduction,
                                                           destination.dtype)
                                             : compute();
    return std::move(composer_).finish(value, destination);
  }

 private:
  [[nodiscard]] int64_t value_of(const Size& size) const {
    return run_ != nullptr ? size.evaluate(run_->memory.host) : size.guess();
  }

  /// At least one.
  [[nodiscard]] std::vector<Loop> fewest_loops() const {
    const size_t count = statement_.extents.size();
    const bool is_matmul = statement_.kind == Kind::matmul;
    const size_t scanned = statement_.kind == Kind::in_order ? scanned_loop(statement_) : count;
    std::vector<Loop> loops;
    for (size_t depth = 0; depth < count; ++depth) {
      Loop loop{.extent = std::max<int64_t>(value_of(statement_.extents[depth]), 0),
                .is_reduced = is_matmul ? depth + 1 == count : statement_.reduced[depth],
                .is_fixed = is_matmul ? depth + 3 >= count : depth == scanned};
      if (loop.extent == 1 && !loop.is_fixed) continue;
      const auto add_stride = [&](const Access& access) {
        loop.strides.push_back(loop.extent > 1 ? value_of(access.strides[depth]) : 0);
      };
      for (const Operand& operand : statement_.operands) add_stride(operand.access);
      add_stride(statement_.result);
      if (!loops.empty() && loops.back().continues_with(loop)) {
        loop.extent *= loops.back().extent;
        loops.pop_back();
      }
      loops.push_back(std::move(loop));
    }
    if (loops.empty()) loops.push_back({.strides = Integers(statement_.operands.size() + 1)});
    return loops;
  }

  [[nodiscard]] bool has_empty_loop(bool reduced) const {
    return std::ranges::any_of(
        loops_, [&](const Loop& loop) { return loop.extent == 0 && loop.is_reduced == reduced; });
  }

  [[nodiscard]] Integers axes_where(bool Loop::* holds) const {
    Integers axes;
    for (size_t axis = 0; axis < loops_.size(); ++axis) {
      if (loops_[axis].*holds) axes.push_back(static_cast<int64_t>(axis));
    }
    return axes;
  }

  [[nodiscard]] Placement placement_of(const Access& access) const {
    return run_ != nullptr ? run_->memory.device[access.buffer] : Placement{};
  }

  /// In bytes from the start of its block.
  [[nodiscard]] int64_t start_of(const Access& access) const {
    return run_ != nullptr ? placement_of(access).origin + value_of(access.offset) : 0;
  }

  /// An axis along which nothing changes has extent 1.
  [[nodiscard]] TensorView view_of(const Access& access, size_t column) const {
    const auto in_items = [&](int64_t bytes) {
      if (bytes % item_bytes(access.dtype) != 0) throw Unsupported(Why::ascend_unaligned);
      return bytes / item_bytes(access.dtype);
    };
    TensorView view{.dtype = access.dtype, .block = placement_of(access).block};
    for (const Loop& loop : loops_) {
      const int64_t stride = loop.strides[column];
      if (stride < 0) throw Unsupported(Why::ascend_backwards);
      view.shape.push_back(stride == 0 ? 1 : loop.extent);
      view.strides.push_back(in_items(stride));
    }
    view.offset = in_items(start_of(access));
    return view;
  }

  Value positions(int64_t start, size_t column) {
    Integers extents;
    Integers steps;
    for (const Loop& loop : loops_) {
      extents.push_back(loop.extent);
      steps.push_back(loop.strides[column]);
    }
    return composer_.positions(extents, start, steps);
  }

  /// Before a run, any lone item might turn out to be the host's.
  [[nodiscard]] std::optional<Scalar> number_from_host(size_t column) const {
    const Access& access = statement_.operands[column].access;
    if (run_ == nullptr) {
      const bool is_lone =
          std::ranges::all_of(loops_, [&](const Loop& loop) { return loop.strides[column] == 0; });
      return is_lone ? std::optional(Scalar::of(access.dtype, 1)) : std::nullopt;
    }
    if (!run_->buffers[access.buffer].is_passed_by_value) return std::nullopt;
    return Scalar::from_memory(access.dtype, run_->memory.host[access.buffer]);
  }

  Value operand(size_t column) {
    const Operand& source = statement_.operands[column];
    if (source.kind == Operand::Kind::constant) return source.constant;
    if (source.kind == Operand::Kind::position) return positions(value_of(source.access.offset), column);
    if (const std::optional<Scalar> number = number_from_host(column)) return *number;
    return view_of(source.access, column);
  }

  /// With its repeated items spelled out along the axes that the operator works along.
  TensorView unbroadcast_operand(size_t column) {
    TensorView view = composer_.array_of(operand(column));
    for (size_t axis = 0; axis < loops_.size(); ++axis) {
      const Loop& loop = loops_[axis];
      if ((loop.is_reduced || loop.is_fixed) && view.shape[axis] != loop.extent) {
        view.shape[axis] = loop.extent;
        view.strides[axis] = 0;
      }
    }
    return view;
  }

  Value gather() {
    const Access& source = statement_.operands[0].access;
    if (run_ != nullptr && run_->buffers[source.buffer].is_passed_by_value) return operand(0);
    const Placement placement = placement_of(source);
    const int64_t bytes = item_bytes(source.dtype);
    const auto is_aligned = [&](const Loop& loop) { return loop.strides[0] % bytes == 0; };
    if (start_of(source) % bytes != 0 || !std::ranges::all_of(loops_, is_aligned)) {
      throw Unsupported(Why::ascend_unaligned);
    }
    const TensorView whole_block{source.dtype, {placement.block_bytes / bytes}, {1}, 0, placement.block};
    const Value window = positions(start_of(source), 0);
    return composer_.gather(whole_block, window, operand(1));
  }

  Value map() {
    if (statement_.operands[0].access.is_indirect) return gather();
    std::vector<Value> operands;
    operands.reserve(statement_.operands.size());
    for (size_t column = 0; column < statement_.operands.size(); ++column) {
      operands.push_back(operand(column));
    }
    switch (statement_.primitive) {
      case Primitive::cast: return composer_.cast(operands[0], statement_.result.dtype);
      case Primitive::library: return composer_.call_library(statement_.function.math_name, operands);
      default: return composer_.map(statement_.primitive, operands);
    }
  }

  Value running_sum() {
    const int64_t axis = axes_where(&Loop::is_fixed).front();
    TensorView start = view_of(statement_.operands[0].access, 0);
    start.shape[axis] = 1;
    return composer_.running_sum(start, unbroadcast_operand(1), axis);
  }

  Value matmul() {
    const size_t rows = loops_.size() - 3;
    const TensorView left = without_axis(unbroadcast_operand(0), rows + 1);
    TensorView right = without_axis(unbroadcast_operand(1), rows);
    std::swap(right.shape[rows], right.shape[rows + 1]);
    std::swap(right.strides[rows], right.strides[rows + 1]);
    return composer_.matmul(left, right);
  }

  Value compute() {
    switch (statement_.kind) {
      case Kind::map: return map();
      case Kind::reduce:
        return composer_.reduce(statement_.reduction, unbroadcast_operand(0), axes_where(&Loop::is_reduced));
      case Kind::in_order: return running_sum();
      case Kind::matmul: return matmul();
      case Kind::sparse:
      case Kind::clear: break;
    }
    throw InternalError("a sparse statement has reached Ascend");
  }

  const Statement& statement_;
  const Run* run_;
  std::vector<Loop> loops_;
  Composer composer_;
};

}  // namespace

std::vector<OperatorCall> translate(const Statement& statement, const std::vector<Buffer>& buffers,
                                    const TaskMemory& memory) {
  const Translation::Run run{buffers, memory};
  Composition made = Translation(statement, &run).compose();
  std::vector<DeviceAddress> blocks(made.intermediate_bytes.size());
  for (size_t number = 1; number < blocks.size(); ++number) {
    blocks[number] = memory.workspaces.workspace(number, made.intermediate_bytes[number]);
  }
  const auto place = [&](TensorView* view) {
    if (view != nullptr && view->workspace != 0) view->block = blocks[view->workspace];
  };
  for (OperatorCall& call : made.calls) {
    place(&call.result);
    for (OperatorCall::Argument& argument : call.arguments) place(std::get_if<TensorView>(&argument));
  }
  return std::move(made.calls);
}

Reason refusal(const Statement& statement) {
  try {
    Translation(statement, nullptr).compose();
    return {};
  } catch (const Unsupported& error) {
    return error.reason;
  }
}

Reason refusal_where_floats_saturate(const Statement& statement) {
  return touches(statement, is_inexact) ? Why::ascend_saturates : refusal(statement);
}

}  // namespace jitscope::ascend
