#include "engine/kernel/schedule.h"

#include <utility>

#include "engine/kernel/chunk.h"
#include "engine/kernel/coalesce.h"
#include "engine/kernel/contract.h"
#include "engine/kernel/fuse.h"
#include "engine/kernel/linearise.h"
#include "engine/kernel/lower.h"

namespace jitscope {

Schedule schedule(const Graph& graph) {
  Lowered lowered = lower(graph);
  Schedule result{.buffers = std::move(lowered.buffers)};
  std::vector<Nest> nests = fuse(std::move(lowered.statements));
  contract_temporaries(nests, result.buffers);
  coalesce_loops(nests);

  std::vector<bool> written(graph.body.parameters.size(), true);
  const auto add_kernel = [&](const Launch& launch) {
    if (launch.nests.empty()) return;
    result.steps.emplace_back(result.kernels.size());
    result.kernels.push_back(linearise(launch, result.buffers, written));
  };

  Launch scalars;
  for (Nest& nest : nests) {
    if (nest.statement && nest.statement->kind != Statement::Kind::matmul) {
      scalars.nests.push_back(std::move(nest));
      continue;
    }
    add_kernel(std::exchange(scalars, {}));
    if (nest.statement) {
      written.resize(result.buffers.size());
      written[nest.statement->result.buffer] = true;
      result.steps.emplace_back(std::move(*nest.statement));
    } else {
      for (const Launch& launch : cut_into_chunks(std::move(nest), result.buffers)) add_kernel(launch);
    }
  }
  add_kernel(scalars);
  return result;
}

}  // namespace jitscope
