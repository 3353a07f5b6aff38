#include "engine/graph/natural_loops.h"

#include <utility>

namespace jitscope {
namespace {

using Edges = std::vector<std::vector<BlockId>>;

std::set<BlockId> reached_from(std::vector<BlockId> pending, const Edges& edges, BlockId avoided) {
  std::set<BlockId> reached;
  while (!pending.empty()) {
    const BlockId id = pending.back();
    pending.pop_back();
    if (id != avoided && reached.insert(id).second) {
      pending.insert(pending.end(), edges[id].begin(), edges[id].end());
    }
  }
  return reached;
}

}  // namespace

std::vector<NaturalLoop> natural_loops_of(const Graph& graph) {
  Edges after(graph.blocks.size());
  Edges before(graph.blocks.size());
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    after[id] = successors_of(graph.blocks[id]);
    for (const BlockId next : after[id]) before[next].push_back(id);
  }
  std::vector<NaturalLoop> loops;
  for (BlockId head = 0; head < graph.blocks.size(); ++head) {
    if (!graph.blocks[head].interruption) continue;
    // One that the start reaches without passing the head only enters the loop.
    const std::set<BlockId> outside = reached_from({0}, after, head);
    NaturalLoop loop;
    std::vector<BlockId> ends;
    for (const BlockId from : before[head]) (outside.contains(from) ? loop.entries : ends).push_back(from);
    if (ends.empty()) continue;
    loop.blocks = reached_from(std::move(ends), before, head);
    loop.blocks.insert(head);
    loops.push_back(std::move(loop));
  }
  return loops;
}

}  // namespace jitscope
