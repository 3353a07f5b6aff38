#include "engine/kernel/lower.h"

#include <algorithm>
#include <unordered_map>

#include "engine/core/errors.h"
#include "engine/core/overloaded.h"

namespace jitscope {
namespace {

/// The axes that a statement loops over, outermost first.
struct Domain {
  Sizes shape;
  Axes loops;

  /// Visits `leader` in memory order. Axes of extent 1 need no loop.
  explicit Domain(const Layout& leader)
      : shape(leader.shape), loops(iteration_order({leader}, leader.shape)) {
    std::erase_if(loops, [&](size_t axis) { return shape[axis] == 1; });
  }
  Domain(Sizes every_axis, Axes order) : shape(std::move(every_axis)), loops(std::move(order)) {}

  [[nodiscard]] Layout by_loop(const Layout& layout) const {
    return permuted(broadcast_to(layout, shape), loops);
  }
};

class Lowerer {
 public:
  explicit Lowerer(const Graph& graph) : graph_(graph) {}

  Lowered run() && {
    for (const ValueId parameter : graph_.body.parameters) add_buffer(parameter, Storage::input);
    for (const ValueId result : graph_.body.results) add_buffer(result, Storage::output);
    for (const Node& node : graph_.body.nodes) lower(node);
    return std::move(lowered_);
  }

 private:
  [[nodiscard]] const Layout& layout(ValueId id) const { return graph_.values[id].layout; }

  BufferId add_buffer(ValueId root, Storage storage) {
    const Value& value = graph_.values[root];
    const auto id = static_cast<BufferId>(lowered_.buffers.size());
    expect(value.root == root && buffer_of_.emplace(root, id).second, "two buffers share their memory");
    lowered_.buffers.push_back({storage, (product(value.layout.shape) * item_bytes(value.dtype)).value()});
    return id;
  }

  Access access(ValueId id, const Layout& by_loop) {
    const Value& value = graph_.values[id];
    const auto known = buffer_of_.find(value.root);
    const BufferId buffer =
        known != buffer_of_.end() ? known->second : add_buffer(value.root, Storage::temporary);
    return {buffer, value.dtype, by_loop.offset.value(), values_of(by_loop.strides)};
  }

  Operand operand(ValueId id, const Domain& domain) {
    const auto constant = constants_.find(id);
    if (constant != constants_.end()) return Operand::of(constant->second, domain.loops.size());
    return {.access = access(id, domain.by_loop(layout(id)))};
  }

  /// Adds nothing over an empty domain.
  void add(Statement statement, const Node& node, const Domain& domain) {
    if (product(domain.shape) == 0) return;
    for (const size_t axis : domain.loops) statement.extents.push_back(domain.shape[axis].value());
    statement.reduced.resize(domain.loops.size());
    statement.site = node.site;
    statement.can_warn = can_warn(graph_, node);
    lowered_.statements.push_back(std::move(statement));
  }

  void lower_map(const Node& node, const op::Map& map, ValueId destination,
                 const std::vector<ValueId>& sources) {
    const Domain domain(layout(destination));
    Statement statement{.primitive = map.primitive, .function = map.function};
    for (const ValueId source : sources) statement.operands.push_back(operand(source, domain));
    statement.result = operand(destination, domain).access;
    add(std::move(statement), node, domain);
  }

  void lower_iota(const Node& node, const op::Iota& iota) {
    const Domain domain(layout(node.results[0]));
    const Layout steps = domain.by_loop({domain.shape, iota.steps, iota.start});
    const Access position{0, DType::int64, steps.offset.value(), values_of(steps.strides)};
    add({.operands = {{Operand::Kind::position, position, {}}},
         .result = operand(node.results[0], domain).access},
        node, domain);
  }

  void lower_reduce(const Node& node, const op::Reduce& reduce) {
    const Domain domain(layout(node.operands[0]));
    Statement statement{.kind = Statement::Kind::reduce,
                        .reduction = reduce.reduction,
                        .operands = {operand(node.operands[0], domain)},
                        .result = operand(node.results[0], domain).access};
    for (const size_t axis : domain.loops) {
      statement.reduced.push_back(std::ranges::find(reduce.axes, axis) != reduce.axes.end());
    }
    add(std::move(statement), node, domain);
  }

  /// NumPy's loop picks its BLAS routine by the strides of the core axes, so those stay as they are.
  Access matrix_access(ValueId id, const Sizes& batch, size_t row_loop, size_t column_loop) {
    const Layout& own = layout(id);
    Layout by_loop = broadcast_to(permuted(own, c_order(own.rank() - 2)), batch);
    by_loop.strides.resize(batch.size() + 3);
    by_loop.strides[batch.size() + row_loop] = own.strides[own.rank() - 2];
    by_loop.strides[batch.size() + column_loop] = own.strides.back();
    return access(id, by_loop);
  }

  void lower_matmul(const Node& node, const op::MatMul& matmul) {
    Sizes shape = layout(node.results[0]).shape;
    const Sizes batch(shape.begin(), shape.end() - 2);
    shape.push_back(layout(node.operands[0]).shape.back());
    add({.kind = Statement::Kind::matmul,
         .function = matmul.function,
         .operands = {{.access = matrix_access(node.operands[0], batch, 0, 2)},
                      {.access = matrix_access(node.operands[1], batch, 2, 1)}},
         .result = matrix_access(node.results[0], batch, 0, 1)},
        node, {shape, c_order(shape.size())});
  }

  void lower(const Node& node) {
    std::visit(
        Overloaded{
            [&](const op::Constant& constant) { constants_.emplace(node.results[0], constant.value); },
            [](const op::Allocate&) {},
            [](const op::View&) {},
            [&](const op::Iota& iota) { lower_iota(node, iota); },
            [&](const op::Map& map) { lower_map(node, map, node.results[0], node.operands); },
            [&](const op::Store&) {
              lower_map(node, {Primitive::copy, {}}, node.operands[0], {node.operands[1]});
            },
            [&](const op::Reduce& reduce) { lower_reduce(node, reduce); },
            [&](const op::MatMul& matmul) { lower_matmul(node, matmul); },
            [](const auto&) { throw Unsupported("loops, branches and callbacks have no kernels yet"); },
        },
        node.operation);
  }

  const Graph& graph_;
  Lowered lowered_;
  std::unordered_map<ValueId, BufferId> buffer_of_;
  std::unordered_map<ValueId, Scalar> constants_;
};

}  // namespace

Lowered lower(const Graph& graph) { return Lowerer(graph).run(); }

}  // namespace jitscope
