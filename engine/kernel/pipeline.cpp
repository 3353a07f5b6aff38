#include "engine/kernel/pipeline.h"

#include <utility>

#include "engine/kernel/coalesce.h"
#include "engine/kernel/contract.h"
#include "engine/kernel/distribute.h"
#include "engine/kernel/fuse.h"
#include "engine/kernel/unroll.h"

namespace jitscope {
namespace {

std::vector<Stage> split_by_op(std::vector<Stage> stages) {
  std::vector<Stage> split;
  for (Stage& stage : stages) {
    split.emplace_back();
    for (Statement& statement : stage.statements) {
      const std::vector<Statement>& before = split.back().statements;
      if (!before.empty() && before.back().site != statement.site) split.emplace_back();
      split.back().statements.push_back(std::move(statement));
    }
    split.back().test = std::move(stage.test);
    split.back().call = std::move(stage.call);
  }
  return split;
}

}  // namespace

std::vector<Stage> stages_of(LoweredBlock block, const std::set<BufferId>& symbols,
                             const ScheduleOptions& options) {
  std::vector<Stage> stages = split_into_stages(std::move(block), symbols);
  if (options.fusion == ScheduleOptions::Fusion::within_ops) return split_by_op(std::move(stages));
  return stages;
}

std::vector<Nest> nests_of(std::vector<Statement> statements, std::vector<Buffer>& buffers,
                           const std::set<BufferId>& shared, const ScheduleOptions& options) {
  std::vector<Nest> nests;
  if (options.fusion == ScheduleOptions::Fusion::none) {
    nests.reserve(statements.size());
    for (Statement& statement : statements) nests.push_back({.statement = std::move(statement)});
    return nests;
  }
  nests = fuse(std::move(statements), options.fuse);
  for (const NestPass pass : options.nest_passes) {
    switch (pass) {
      case NestPass::distribute: distribute_loops(nests, options.spread); break;
      case NestPass::contract:
        contract_temporaries(nests, buffers, shared, options.contract.most_scratch_bytes);
        break;
      case NestPass::coalesce: coalesce_loops(nests); break;
      case NestPass::unroll: unroll_short_loops(nests, buffers, options); break;
    }
  }
  return nests;
}

}  // namespace jitscope
