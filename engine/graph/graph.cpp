#include "engine/graph/graph.h"

#include <algorithm>

#include "engine/graph/routine.h"

namespace jitscope {
namespace {

void append(Values& values, const Values& more) { values.insert(values.end(), more.begin(), more.end()); }

}  // namespace

std::span<const ValueId> Node::stored_to() const {
  if (const auto* call = as<op::Call>()) return std::span(operands).last(call->written);
  return std::span(operands).first(is_store() ? 1 : 0);
}

bool Node::has_outside_effect() const {
  const auto* call = as<op::Call>();
  return call != nullptr && call->routine->effect == Routine::Effect::outside;
}

std::optional<ExitId> Node::exit() const {
  if (const auto* check = as<op::Check>()) return check->exit;
  const auto* call = as<op::Call>();
  return call == nullptr ? std::nullopt : call->exit;
}

size_t count_nodes(const Graph& graph) {
  size_t count = graph.blocks.size();
  for (const Block& block : graph.blocks) {
    count += std::ranges::count_if(block.nodes,
                                   [](const Node& node) { return node.as<op::Constant>() == nullptr; });
  }
  return count;
}

bool can_warn(const Graph& graph, const Node& node) {
  if (node.as<op::Call>() != nullptr) return !graph.sites[node.site].name.empty();
  const Site& site = graph.sites[node.site];
  if (node.results.empty() || site.name.empty() || site.ignored == all_float_flags) return false;
  const DType result = graph.values[node.results[0]].dtype;
  if (const auto* map = node.as<op::Map>()) {
    return can_warn(map->primitive, graph.values[node.operands[0]].dtype, result);
  }
  if (const auto* reduce = node.as<op::Reduce>()) return can_warn(reduce->reduction, result);
  if (const auto* scan = node.as<op::Scan>()) return can_warn(scan->reduction, result);
  return node.as<op::MatMul>() != nullptr && is_inexact(result);
}

bool can_warn(const Graph& graph) {
  return any_node(graph, [&](const Node& node) { return can_warn(graph, node); });
}

bool any_node(const Graph& graph, const std::function<bool(const Node&)>& is_sought) {
  return std::ranges::any_of(graph.blocks,
                             [&](const Block& block) { return std::ranges::any_of(block.nodes, is_sought); });
}

void append_symbols(const Layout& layout, Values& found) {
  for (const Size& extent : layout.shape) append(found, extent.symbols());
  for (const Size& stride : layout.strides) append(found, stride.symbols());
  append(found, layout.offset.symbols());
}

Values values_needed_by(const Graph& graph, const Node& node) {
  Values needed = node.operands;
  for (const ValueId result : node.results) append_symbols(graph.values[result].layout, needed);
  if (const auto* iota = node.as<op::Iota>()) append_symbols({{}, iota->steps, iota->start}, needed);
  if (const auto* gather = node.as<op::Gather>()) append_symbols(gather->window, needed);
  if (const auto* scatter = node.as<op::Scatter>()) append_symbols(scatter->window, needed);
  if (const std::optional<ExitId> exit = node.exit()) {
    append(needed, values_needed_by(graph, graph.exits[*exit]));
  }
  return needed;
}

Values values_needed_by(const Graph& graph, const Terminator& terminator) {
  if (const auto* leave = std::get_if<Leave>(&terminator)) {
    return values_needed_by(graph, graph.exits[leave->exit]);
  }
  if (const auto* branch = std::get_if<Branch>(&terminator)) return {branch->condition};
  const Carried& arguments = std::get<Jump>(terminator).arguments;
  Values needed = arguments.scalars;
  append(needed, arguments.arrays);
  return needed;
}

Values values_needed_by(const Graph& graph, const Exit& exit) {
  Values needed;
  for (const ValueId id : exit.live) {
    const Value& value = graph.values[id];
    needed.push_back(value.root);
    append_symbols(value.layout, needed);
    append_symbols(graph.values[value.root].layout, needed);
  }
  return needed;
}

std::vector<BlockId> successors_of(const Block& block) {
  if (const auto* jump = std::get_if<Jump>(&block.terminator)) return {jump->target};
  if (const auto* branch = std::get_if<Branch>(&block.terminator)) return {branch->if_true, branch->if_false};
  return {};
}

std::vector<std::pair<ValueId, ValueId>> memory_moves(const Values& parameters, const Values& arguments) {
  std::vector<std::pair<ValueId, ValueId>> moves;
  moves.reserve(parameters.size());
  for (size_t position = 0; position < parameters.size(); ++position) {
    moves.emplace_back(parameters[position], arguments[position]);
  }
  for (const ValueId argument : arguments) {
    if (std::ranges::find(parameters, argument) != parameters.end()) continue;
    // Only arrays of one size may swap, so follow this chain of moves to its free end.
    ValueId link = argument;
    for (auto found = std::ranges::find(arguments, link); found != arguments.end();
         found = std::ranges::find(arguments, link)) {
      link = parameters[found - arguments.begin()];
    }
    moves.emplace_back(argument, link);
  }
  return moves;
}

}  // namespace jitscope
