#include <algorithm>
#include <utility>

#include "engine/graph/passes.h"

namespace jitscope {
namespace {

bool has_effect(const Graph& graph, const Node& node) {
  return node.is_store() || node.as<op::Check>() != nullptr || node.as<op::Call>() != nullptr ||
         can_warn(graph, node);
}

std::vector<bool> find_needed(const Graph& graph) {
  std::vector<const Node*> definitions(graph.values.size());
  Values pending;
  const auto need = [&](const Values& values) {
    pending.insert(pending.end(), values.begin(), values.end());
  };
  for (const Block& block : graph.blocks) {
    for (const Node& node : block.nodes) {
      for (const ValueId result : node.results) definitions[result] = &node;
      if (has_effect(graph, node)) need(values_needed_by(graph, node));
    }
    need(values_needed_by(graph, block.terminator));
    if (block.interruption) need(values_needed_by(graph, graph.exits[*block.interruption]));
  }
  std::vector<bool> needed(graph.values.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (needed[value]) continue;
    needed[value] = true;
    if (definitions[value] != nullptr) need(values_needed_by(graph, *definitions[value]));
  }
  return needed;
}

}  // namespace

Graph remove_dead_code(Graph graph) {
  const std::vector<bool> needed = find_needed(graph);
  for (Block& block : graph.blocks) {
    std::erase_if(block.nodes, [&](const Node& node) {
      return !has_effect(graph, node) &&
             std::ranges::none_of(node.results, [&](ValueId result) { return needed[result]; });
    });
  }
  return graph;
}

}  // namespace jitscope
