#include "engine/graph/passes.h"

#include <array>
#include <utility>

namespace jitscope {

Graph optimise(Graph graph) {
  constexpr std::array pipeline{remove_dead_code};
  verify(graph);
  for (const auto pass : pipeline) {
    graph = pass(std::move(graph));
    verify(graph);
  }
  return graph;
}

}  // namespace jitscope
