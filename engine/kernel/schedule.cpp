#include "engine/kernel/schedule.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/overloaded.h"
#include "engine/kernel/block_writer.h"
#include "engine/kernel/chunk.h"
#include "engine/kernel/invariants.h"
#include "engine/kernel/lazy_zeros.h"
#include "engine/kernel/pack.h"
#include "engine/kernel/pipeline.h"
#include "engine/kernel/product_loops.h"
#include "engine/kernel/sum_scratch.h"
#include "engine/kernel/tile.h"
#include "engine/kernel/trailing.h"

namespace jitscope {
namespace {

bool is_scalar(const Statement& statement) { return statement.extents.empty(); }

bool is_invariant(const Schedule::Step& step) {
  const auto* range = std::get_if<TaskRange>(&step);
  return range != nullptr && range->is_invariant;
}

/// The first and the last nest that touches each buffer.
using Spans = std::map<BufferId, std::pair<size_t, size_t>>;

Spans spans_in(std::vector<Nest>& nests) {
  Spans spans;
  for (size_t position = 0; position < nests.size(); ++position) {
    Nest& nest = nests[position];
    for (Statement* statement : nest.statement ? std::vector{&*nest.statement} : statements_in(nest.body)) {
      for (const Access* access : statement->memory_accesses()) {
        spans.try_emplace(access->buffer, position, position).first->second.second = position;
      }
    }
  }
  return spans;
}

class BlockScheduler {
 public:
  BlockScheduler(const Block& block, Schedule& schedule, const ScheduleOptions& options,
                 std::pair<BufferId, BufferId> added)
      : options_(options), schedule_(schedule), writer_(block, schedule, false) {
    writer_.adopt_buffers(added.first, added.second);
  }

  Schedule::Block run(LoweredBlock lowered, const std::set<BufferId>& symbols, const Invariants& invariants,
                      BlockId id) && {
    const bool has_arrays = std::ranges::any_of(lowered, [](const auto& step) {
      return std::holds_alternative<Statement>(step) && !is_scalar(std::get<Statement>(step));
    });
    if (has_arrays) {
      clear_zeros_lazily(lowered, schedule_.buffers);
      std::vector<Stage> stages = stages_of(std::move(lowered), symbols, options_);
      add_stages(options_.keeps_invariants ? invariants.set_apart(std::move(stages), id) : std::move(stages));
    } else {
      for (auto& step : lowered) std::visit([&](auto& each) { add(std::move(each)); }, step);
    }
    return std::move(writer_).finish();
  }

 private:
  void add_stages(std::vector<Stage> stages) {
    const std::set<BufferId> shared = shared_between(stages);
    for (Stage& stage : stages) {
      std::vector<Nest> nests = nests_of(std::move(stage.statements), schedule_.buffers, shared, options_);
      const Spans spans = spans_in(nests);
      writer_.set_invariant(stage.is_invariant);
      for (size_t position = 0; position < nests.size(); ++position) {
        if (options_.trailing.is_on && try_to_add_pair(nests, position, spans, shared)) {
          ++position;
        } else {
          add(nests[position]);
        }
      }
      if (stage.is_invariant) make_lasting(spans);
      if (stage.test) add(*stage.test);
      if (stage.call) add(std::move(*stage.call));
    }
  }

  void make_lasting(const Spans& touched) {
    for (const auto& [buffer, span] : touched) {
      Buffer& info = schedule_.buffers[buffer];
      if (info.storage == Storage::temporary && !info.fits_register) info.storage = Storage::lasting;
    }
  }

  bool try_to_add_pair(std::vector<Nest>& nests, size_t first, const Spans& spans,
                       const std::set<BufferId>& shared) {
    if (first + 1 == nests.size() || !nests[first].is_loop() ||
        nests[first].extent != nests[first + 1].extent) {
      return false;
    }
    std::set<BufferId> used_elsewhere;
    for (const Statement* statement : statements_in(nests[first].body)) {
      for (const Access* access : statement->memory_accesses()) {
        const auto [first_use, last_use] = spans.at(access->buffer);
        if (first_use < first || last_use > first + 1 || shared.contains(access->buffer)) {
          used_elsewhere.insert(access->buffer);
        }
      }
    }
    const std::optional<Trailing> plan =
        plan_trailing(nests[first], nests[first + 1], schedule_.buffers, used_elsewhere, options_.trailing);
    if (!plan) return false;
    for (const auto& [buffer, place] : plan->passed) schedule_.buffers[buffer].storage = Storage::passed;
    const task::LaunchPair pair{schedule_.kernels.size(), plan->handoff_bytes};
    for (const size_t position : {first, first + 1}) {
      writer_.add_kernel({{nests[position]}, plan->chunk_extent}).passed = plan->passed;
    }
    writer_.add_task(pair);
    return true;
  }

  void add(const Test& test) { writer_.add(test); }

  void add(HostCall call) { writer_.add(std::move(call)); }

  void add(Statement statement) {
    const bool is_step = is_scalar(statement);
    if (statement.kind == Statement::Kind::in_order && !is_step) {
      writer_.add(Launch{{Nest::around(std::move(statement), 0)}});
    } else {
      writer_.add(std::move(statement), is_step);
    }
  }

  void add(Nest nest) {
    if (nest.statement) {
      add(std::move(*nest.statement));
      return;
    }
    const auto first_new = static_cast<BufferId>(schedule_.buffers.size());
    Launch packing;
    if (options_.pack.is_on) packing.nests = pack_operands(nest, schedule_.buffers, options_.pack);
    const std::vector<Launch> launches = cut_into_chunks(std::move(nest), schedule_.buffers, options_.chunk);
    writer_.adopt_buffers(first_new, schedule_.buffers.size());
    if (!packing.nests.empty()) writer_.add(packing);
    for (const Launch& launch : launches) writer_.add(launch);
  }

  const ScheduleOptions& options_;
  Schedule& schedule_;
  BlockWriter writer_;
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
          [](const HostCall& call) { return call.buffers(); },
          [](const Statement& product) {
            std::vector<BufferId> found = product.symbols();
            for (const Access* access : product.memory_accesses()) found.push_back(access->buffer);
            return found;
          },
      },
      task);
}

bool Schedule::needs_control_code() const {
  return blocks.size() > 1 || blocks[0].counter ||
         !std::ranges::all_of(blocks[0].steps, [](const Step& step) {
           const auto* range = std::get_if<TaskRange>(&step);
           return range != nullptr && !range->exit;
         });
}

Schedule schedule(const Graph& graph, const ScheduleOptions& options) {
  Lowered lowered = lower(graph);
  const std::set<BufferId> symbols = symbols_of(graph, lowered);
  Schedule result = begin_schedule(graph, lowered);
  std::vector<std::pair<BufferId, BufferId>> added;
  for (LoweredBlock& block : lowered.blocks) {
    const auto first_new = static_cast<BufferId>(result.buffers.size());
    if (options.fusion == ScheduleOptions::Fusion::all) {
      write_products_as_loops(block, result.buffers, options.products);
    }
    added.emplace_back(first_new, result.buffers.size());
  }
  const Invariants invariants(graph, lowered, result.buffers);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    result.blocks.push_back(BlockScheduler(graph.blocks[id], result, options, added[id])
                                .run(std::move(lowered.blocks[id]), symbols, invariants, id));
  }
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (std::ranges::none_of(result.blocks[id].steps, is_invariant)) continue;
    for (const BlockId entry : invariants.entries_of(id)) result.blocks[entry].outdates.push_back(id);
  }
  for (Kernel& kernel : result.kernels) {
    cut_into_tiles(kernel, static_cast<BufferId>(result.buffers.size()), options.tile);
    make_room_for_sums(kernel);
  }
  return result;
}

}  // namespace jitscope
