#include "engine/graph/graph.h"

namespace jitscope {
namespace {

void append_symbols(const Sizes& sizes, std::vector<ValueId>& found) {
  for (const Size& size : sizes) {
    for (const Size::Symbol symbol : size.symbols()) found.push_back(symbol);
  }
}

}  // namespace

size_t count_nodes(const Region& region) {
  size_t count = region.nodes.size();
  for (const Node& node : region.nodes) {
    for (const Region& inner : node.regions) count += count_nodes(inner);
  }
  return count;
}

bool can_warn(const Graph& graph, const Node& node) {
  if (node.results.empty()) return false;
  const DType result = graph.values[node.results[0]].dtype;
  if (const auto* map = node.as<op::Map>()) {
    return can_warn(map->primitive, graph.values[node.operands[0]].dtype, result);
  }
  if (const auto* reduce = node.as<op::Reduce>()) return can_warn(reduce->reduction, result);
  return node.as<op::MatMul>() != nullptr && is_inexact(result);
}

std::vector<ValueId> values_needed_by(const Graph& graph, const Node& node) {
  std::vector<ValueId> needed = node.operands;
  for (const ValueId result : node.results) {
    const Layout& layout = graph.values[result].layout;
    for (const Sizes& sizes : {layout.shape, layout.strides, Sizes{layout.offset}}) {
      append_symbols(sizes, needed);
    }
  }
  if (const auto* iota = node.as<op::Iota>()) {
    append_symbols(iota->steps, needed);
    append_symbols({iota->start}, needed);
  }
  for (auto frame = node.resume; frame; frame = graph.frame_states[*frame].caller) {
    const std::vector<ValueId>& live = graph.frame_states[*frame].live;
    needed.insert(needed.end(), live.begin(), live.end());
  }
  return needed;
}

}  // namespace jitscope
