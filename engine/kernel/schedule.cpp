#include "engine/kernel/schedule.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/overloaded.h"
#include "engine/kernel/buffers.h"
#include "engine/kernel/chunk.h"
#include "engine/kernel/coalesce.h"
#include "engine/kernel/contract.h"
#include "engine/kernel/fuse.h"
#include "engine/kernel/linearise.h"
#include "engine/kernel/pack.h"
#include "engine/kernel/stages.h"
#include "engine/kernel/trailing.h"
#include "engine/kernel/unroll.h"

namespace jitscope {
namespace {

bool is_scalar(const Statement& statement) { return statement.extents.empty(); }

std::set<BufferId> symbols_of(const Graph& graph, const Lowered& lowered) {
  Values found;
  for (const Value& value : graph.values) append_symbols(value.layout, found);
  std::set<BufferId> symbols(found.begin(), found.end());
  for (const LoweredBlock& block : lowered.blocks) {
    for (const auto& step : block) {
      if (const auto* statement = std::get_if<Statement>(&step)) {
        for (const BufferId symbol : statement->symbols()) symbols.insert(symbol);
      }
    }
  }
  return symbols;
}

std::set<BufferId> shared_between(const std::vector<Stage>& stages) {
  std::map<BufferId, const Stage*> first_user;
  std::set<BufferId> shared;
  for (const Stage& stage : stages) {
    for (const Statement& statement : stage.statements) {
      for (const Access* access : statement.memory_accesses()) {
        if (first_user.try_emplace(access->buffer, &stage).first->second != &stage) {
          shared.insert(access->buffer);
        }
      }
    }
  }
  return shared;
}

class BlockScheduler {
 public:
  BlockScheduler(const Block& block, Schedule& schedule)
      : schedule_(schedule),
        block_{.parameters = block.parameters,
               .terminator = block.terminator,
               .interruption = block.interruption},
        written_(schedule.buffers.size(), true) {
    for (const Node& node : block.nodes) {
      if (node.results.empty() || node.as<op::View>() != nullptr) continue;
      written_[node.results[0]] = false;
      unreserved_.insert(node.results[0]);
    }
  }

  Schedule::Block run(LoweredBlock lowered, const std::set<BufferId>& symbols) && {
    const bool has_arrays = std::ranges::any_of(lowered, [](const auto& step) {
      return std::holds_alternative<Statement>(step) && !is_scalar(std::get<Statement>(step));
    });
    if (has_arrays) {
      add_stages(split_into_stages(std::move(lowered), symbols));
    } else {
      for (auto& step : lowered) std::visit([&](auto& each) { add(std::move(each)); }, step);
    }
    // An array that nothing has written yet must still exist for the next block.
    for (const BufferId buffer : std::set(unreserved_)) {
      if (schedule_.buffers[buffer].storage == Storage::lasting) reserve(buffer);
    }
    return std::move(block_);
  }

 private:
  void add_stages(std::vector<Stage> stages) {
    const std::set<BufferId> shared = shared_between(stages);
    for (Stage& stage : stages) {
      std::vector<Nest> nests = fuse(std::move(stage.statements));
      contract_temporaries(nests, schedule_.buffers, shared);
      coalesce_loops(nests);
      unroll_short_loops(nests, schedule_.buffers);
      for (size_t position = 0; position < nests.size(); ++position) {
        if (try_to_add_pair(nests, position, shared)) {
          ++position;
        } else {
          add(nests[position]);
        }
      }
      if (stage.test) add(*stage.test);
    }
  }

  bool try_to_add_pair(std::vector<Nest>& nests, size_t first, std::set<BufferId> used_elsewhere) {
    if (first + 1 == nests.size() || !nests[first].is_loop() ||
        nests[first].extent != nests[first + 1].extent) {
      return false;
    }
    std::vector<Nest> others = nests;
    others.erase(others.begin() + static_cast<ptrdiff_t>(first),
                 others.begin() + static_cast<ptrdiff_t>(first) + 2);
    for (Statement* statement : statements_in(others)) {
      for (const Access* access : statement->memory_accesses()) used_elsewhere.insert(access->buffer);
    }
    const std::optional<Trailing> plan =
        plan_trailing(nests[first], nests[first + 1], schedule_.buffers, used_elsewhere);
    if (!plan) return false;
    for (const auto& [buffer, place] : plan->passed) schedule_.buffers[buffer].storage = Storage::passed;
    const task::LaunchPair pair{schedule_.kernels.size(), plan->parcel_bytes};
    for (const size_t position : {first, first + 1}) {
      add_kernel({{nests[position]}, plan->chunk_extent}).passed = plan->passed;
    }
    add_task(pair);
    return true;
  }

  void add(const Test& test) { block_.steps.emplace_back(test); }

  void add(Statement statement) {
    if (statement.kind == Statement::Kind::in_order && !is_scalar(statement)) {
      add(Launch{{Nest::around(std::move(statement), 0)}});
      return;
    }
    reserve(statement.result.buffer);
    for (const Operand& operand : statement.operands) {
      if (operand.kind == Operand::Kind::memory) reserve(operand.access.buffer);
    }
    written_[statement.result.buffer] = true;
    block_.can_warn = block_.can_warn || statement.can_warn;
    if (is_scalar(statement)) {
      block_.steps.emplace_back(std::move(statement));
    } else {
      add_task(std::move(statement));
    }
  }

  void add(Nest nest) {
    if (nest.statement) {
      add(std::move(*nest.statement));
      return;
    }
    const auto first_new = static_cast<BufferId>(schedule_.buffers.size());
    const Launch packing{pack_operands(nest, schedule_.buffers)};
    const std::vector<Launch> launches = cut_into_chunks(std::move(nest), schedule_.buffers);
    for (BufferId buffer = first_new; buffer < schedule_.buffers.size(); ++buffer) unreserved_.insert(buffer);
    if (!packing.nests.empty()) add(packing);
    for (const Launch& launch : launches) add(launch);
  }

  Kernel& add_kernel(Launch launch) {
    Kernel& kernel = schedule_.kernels.emplace_back(linearise(launch, schedule_.buffers, written_));
    for (const Statement* statement : statements_in(launch.nests)) {
      kernel.origins.emplace_back(statement->site, statement->origin);
    }
    block_.can_warn = block_.can_warn || kernel.can_warn;
    if (kernel.chunk_count) add_task(task::CountChunks{schedule_.kernels.size() - 1});
    for (const BufferId buffer : kernel.buffers) reserve(buffer);
    return kernel;
  }

  void add(const Launch& launch) {
    add_kernel(launch);
    add_task(task::Launch{schedule_.kernels.size() - 1});
  }

  void reserve(BufferId buffer) {
    if (unreserved_.erase(buffer) != 0 && schedule_.buffers[buffer].is_dynamic()) {
      add_task(task::Reserve{buffer});
    }
  }

  void add_task(Task task) {
    const auto index = static_cast<uint32_t>(schedule_.tasks.size());
    schedule_.tasks.push_back(std::move(task));
    if (block_.steps.empty() || !std::holds_alternative<TaskRange>(block_.steps.back())) {
      block_.steps.emplace_back(TaskRange{index, index});
    }
    ++std::get<TaskRange>(block_.steps.back()).end;
  }

  Schedule& schedule_;
  Schedule::Block block_;
  std::vector<bool> written_;
  /// What this block defines, and has not touched yet.
  std::set<BufferId> unreserved_;
};

}  // namespace

std::vector<BufferId> Schedule::buffers_of(const Task& task) const {
  return std::visit(
      Overloaded{
          [&](const task::Launch& launch) { return kernels[launch.kernel].buffers; },
          [&](const task::LaunchPair& pair) {
            std::vector<BufferId> found = kernels[pair.first].buffers;
            std::ranges::copy(kernels[pair.first + 1].buffers, std::back_inserter(found));
            return found;
          },
          [&](const task::Reserve& reserve) { return buffers[reserve.buffer].bytes.symbols(); },
          [&](const task::CountChunks& count) { return kernels[count.kernel].extent.symbols(); },
          [](const Statement& product) {
            std::vector<BufferId> found = product.symbols();
            for (const Access* access : product.memory_accesses()) found.push_back(access->buffer);
            return found;
          },
      },
      task);
}

bool Schedule::needs_control_code() const {
  return blocks.size() > 1 || !std::ranges::all_of(blocks[0].steps, [](const Step& step) {
           return std::holds_alternative<TaskRange>(step);
         });
}

Schedule schedule(const Graph& graph) {
  Lowered lowered = lower(graph);
  const std::set<BufferId> symbols = symbols_of(graph, lowered);
  Schedule result{.buffers = find_buffers(graph), .constants = std::move(lowered.constants)};
  for (const Value& value : graph.values) result.dtypes.push_back(value.dtype);
  for (const Exit& exit : graph.exits) result.exits.push_back(values_needed_by(graph, exit));
  for (size_t id = 0; id < graph.blocks.size(); ++id) {
    result.blocks.push_back(
        BlockScheduler(graph.blocks[id], result).run(std::move(lowered.blocks[id]), symbols));
  }
  return result;
}

}  // namespace jitscope
