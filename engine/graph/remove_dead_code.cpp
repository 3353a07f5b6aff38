#include <algorithm>
#include <utility>

#include "engine/graph/passes.h"

namespace jitscope {
namespace {

bool has_effect(const Graph& graph, const Node& node) {
  // A loop that computes nothing may still never end.
  return node.as<op::Store>() != nullptr || node.resume || !node.regions.empty() || can_warn(graph, node);
}

void sweep(const Graph& graph, Region& region, std::vector<bool>& needed) {
  for (const ValueId result : region.results) needed[result] = true;
  std::vector<Node> kept;
  for (size_t position = region.nodes.size(); position-- > 0;) {
    Node& node = region.nodes[position];
    const bool used = std::ranges::any_of(node.results, [&](ValueId result) { return needed[result]; });
    if (!used && !has_effect(graph, node)) continue;
    for (Region& inner : node.regions) sweep(graph, inner, needed);
    for (const ValueId value : values_needed_by(graph, node)) needed[value] = true;
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  region.nodes = std::move(kept);
}

}  // namespace

Graph remove_dead_code(Graph graph) {
  std::vector<bool> needed(graph.values.size());
  sweep(graph, graph.body, needed);
  return graph;
}

}  // namespace jitscope
