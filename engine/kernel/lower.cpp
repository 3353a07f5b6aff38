#include "engine/kernel/lower.h"

#include <algorithm>
#include <set>
#include <span>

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
  explicit Lowerer(const Graph& graph) : graph_(graph) {
    for (const Block& block : graph.blocks) {
      for (const Node& node : block.nodes) {
        if (const auto* constant = node.as<op::Constant>()) {
          lowered_.constants.emplace(node.results[0], constant->value);
        }
      }
    }
  }

  Lowered run() && {
    for (const Block& block : graph_.blocks) {
      lowered_.blocks.emplace_back();
      made_in_block_.clear();
      for (const Node& node : block.nodes) {
        made_in_block_.insert(node.results.begin(), node.results.end());
        lower(node);
      }
    }
    return std::move(lowered_);
  }

 private:
  [[nodiscard]] const Layout& layout(ValueId id) const { return graph_.values[id].layout; }

  [[nodiscard]] Access access(ValueId id, const Layout& by_loop) const {
    return {graph_.values[id].root, graph_.values[id].dtype, by_loop.offset, by_loop.strides};
  }

  [[nodiscard]] Operand operand(ValueId id, const Domain& domain) const {
    const auto constant = lowered_.constants.find(id);
    if (constant != lowered_.constants.end()) return Operand::of(constant->second, domain.loops.size());
    return {.access = access(id, domain.by_loop(layout(id)))};
  }

  [[nodiscard]] Access indirect(ValueId id, const Layout& window, const Domain& domain) const {
    Access found = access(id, domain.by_loop(window));
    found.is_indirect = true;
    return found;
  }

  /// Adds nothing over an empty domain.
  void add(Statement statement, const Node& node, const Domain& domain) {
    if (product(domain.shape) == 0) return;
    for (const size_t axis : domain.loops) statement.extents.push_back(domain.shape[axis]);
    statement.reduced.resize(domain.loops.size());
    statement.site = node.site;
    statement.origin = statement.result.buffer;
    statement.can_warn = can_warn(graph_, node);
    statement.is_visible_store = !made_in_block_.contains(statement.result.buffer);
    lowered_.blocks.back().emplace_back(std::move(statement));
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
    const Access position{0, DType::int64, steps.offset, steps.strides};
    add({.operands = {{Operand::Kind::position, position, {}}},
         .result = operand(node.results[0], domain).access},
        node, domain);
  }

  void lower_reduce(const Node& node, const op::Reduce& reduce) {
    const Domain domain(layout(node.operands[0]));
    Statement statement{.kind = Statement::Kind::reduce,
                        .reduction = reduce.reduction,
                        .order = reduce.order,
                        .operands = {operand(node.operands[0], domain)},
                        .result = operand(node.results[0], domain).access};
    if (domain.loops.empty()) {
      const DType dtype = statement.result.dtype;
      statement.kind = Statement::Kind::map;
      statement.primitive = combiner_of(reduce.reduction, dtype);
      statement.operands.insert(statement.operands.begin(),
                                Operand::of(identity_of(reduce.reduction, dtype), 0));
    }
    for (const size_t axis : domain.loops) {
      statement.reduced.push_back(std::ranges::find(reduce.axes, axis) != reduce.axes.end());
    }
    add(std::move(statement), node, domain);
  }

  void lower_gather(const Node& node, const op::Gather& gather) {
    const Domain domain(layout(node.results[0]));
    add({.operands = {{.access = indirect(node.operands[0], gather.window, domain)},
                      operand(node.operands[1], domain)},
         .result = operand(node.results[0], domain).access},
        node, domain);
  }

  void lower_scatter(const Node& node, const op::Scatter& scatter) {
    Domain domain(scatter.window.shape, c_order(scatter.window.rank()));
    std::erase_if(domain.loops, [&](size_t axis) { return domain.shape[axis] == 1; });
    add({.kind = Statement::Kind::in_order,
         .operands = {operand(node.operands[1], domain), operand(node.operands[2], domain)},
         .result = indirect(node.operands[0], scatter.window, domain)},
        node, domain);
  }

  /// A copy of the first items, then each of the rest combined with the result before it.
  void lower_scan(const Node& node, const op::Scan& scan) {
    const ValueId result = node.results[0];
    const Size& extent = layout(result).shape[scan.axis];
    const auto part = [&](ValueId id, int64_t start, const Domain& domain) {
      return access(id, domain.by_loop(sliced(layout(id), scan.axis, start, domain.shape[scan.axis])));
    };
    const Domain first(sliced(layout(result), scan.axis, 0, 1));
    add({.operands = {{.access = part(node.operands[0], 0, first)}}, .result = part(result, 0, first)}, node,
        first);
    const Domain rest(sliced(layout(result), scan.axis, 1, extent - 1));
    add({.kind = Statement::Kind::in_order,
         .primitive = combiner_of(scan.reduction, graph_.values[result].dtype),
         .operands = {{.access = part(result, 0, rest)}, {.access = part(node.operands[0], 1, rest)}},
         .result = part(result, 1, rest)},
        node, rest);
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

  void lower_sparse(const Node& node, const op::AddSparse& how) {
    const Layout& destination = layout(node.operands[0]);
    const Domain domain({layout(node.operands[1]).shape[0], destination.shape[0], destination.shape[1],
                         how.multiplies ? layout(node.operands.back()).shape[0] : 1},
                        c_order(4));
    const auto anywhere_in = [&](ValueId id) { return indirect(id, {{}, {}, layout(id).offset}, domain); };
    Statement statement{
        .kind = Statement::Kind::sparse, .sparse = how, .result = anywhere_in(node.operands[0])};
    statement.result.strides[sparse_height] = destination.strides[0];
    for (const ValueId source : std::span(node.operands).subspan(1)) {
      statement.operands.push_back({.access = anywhere_in(source)});
    }
    add(std::move(statement), node, domain);
  }

  void lower_call(const Node& node, const op::Call& call) {
    HostCall lowered{.routine = call.routine, .site = node.site, .exit = call.exit};
    for (const ValueId id : node.operands) {
      const Value& value = lowered.operands.emplace_back(graph_.values[id]);
      const bool is_written = lowered.operands.size() + call.written > node.operands.size();
      (is_written ? lowered.written : lowered.read).push_back(value.root);
      append_symbols(value.layout, lowered.read);
    }
    if (call.exit) lowered.kept = values_needed_by(graph_, graph_.exits[*call.exit]);
    lowered_.blocks.back().emplace_back(std::move(lowered));
  }

  void lower(const Node& node) {
    std::visit(Overloaded{
                   [](const op::Constant&) {},
                   [](const op::Allocate&) {},
                   [](const op::View&) {},
                   [&](const op::Iota& iota) { lower_iota(node, iota); },
                   [&](const op::Map& map) { lower_map(node, map, node.results[0], node.operands); },
                   [&](const op::Store&) {
                     lower_map(node, {Primitive::copy, {}}, node.operands[0], {node.operands[1]});
                   },
                   [&](const op::Reduce& reduce) { lower_reduce(node, reduce); },
                   [&](const op::MatMul& matmul) { lower_matmul(node, matmul); },
                   [&](const op::Gather& gather) { lower_gather(node, gather); },
                   [&](const op::Scatter& scatter) { lower_scatter(node, scatter); },
                   [&](const op::AddSparse& how) { lower_sparse(node, how); },
                   [&](const op::Scan& scan) { lower_scan(node, scan); },
                   [&](const op::Call& call) { lower_call(node, call); },
                   [&](const op::Check& check) {
                     lowered_.blocks.back().emplace_back(
                         Test{node.operands[0], check.exit,
                              values_needed_by(graph_, graph_.exits[check.exit]), check.may_wait});
                   },
               },
               node.operation);
  }

  const Graph& graph_;
  Lowered lowered_;
  std::set<ValueId> made_in_block_;
};

}  // namespace

std::vector<BufferId> HostCall::buffers() const {
  std::vector<BufferId> all = read;
  all.insert(all.end(), written.begin(), written.end());
  return all;
}

Lowered lower(const Graph& graph) { return Lowerer(graph).run(); }

}  // namespace jitscope
