#include "engine/kernel/device_schedule.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/core/errors.h"
#include "engine/graph/natural_loops.h"
#include "engine/kernel/block_writer.h"
#include "engine/kernel/parallel_scan.h"
#include "engine/kernel/parallel_scatter.h"
#include "engine/kernel/pipeline.h"
#include "engine/kernel/product_loops.h"
#include "engine/kernel/spread.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

using Fusion = ScheduleOptions::Fusion;

class DeviceBlockScheduler {
 public:
  DeviceBlockScheduler(const Block& block, Schedule& schedule, DeviceStyle::Refusal refusal,
                       const ScheduleOptions& options)
      : buffers_(schedule.buffers), refusal_(refusal), options_(options), writer_(block, schedule, true) {}

  Schedule::Block run(LoweredBlock block, std::set<BufferId>& symbols) && {
    if (options_.fusion != Fusion::none) block = in_parallel_forms(std::move(block), symbols);
    std::vector<Stage> stages = stages_of(std::move(block), symbols, options_);
    const std::set<BufferId> shared = shared_between(stages);
    for (Stage& stage : stages) {
      for (Statement& statement : stage.statements) {
        statement.refusal =
            statement.kind == Statement::Kind::sparse ? Why::device_sparse : refusal_(statement);
      }
      for (Nest& nest : nests_of(std::move(stage.statements), buffers_, shared, options_)) {
        add(std::move(nest));
      }
      launch_tiny();
      if (stage.test) writer_.add(*stage.test);
    }
    return std::move(writer_).finish();
  }

 private:
  LoweredBlock in_parallel_forms(LoweredBlock block, std::set<BufferId>& symbols) {
    const auto first_new = static_cast<BufferId>(buffers_.size());
    write_products_as_loops(block, buffers_, options_.products);
    for (auto& step : std::exchange(block, {})) {
      const auto* statement = std::get_if<Statement>(&step);
      std::vector<Statement> forms;
      if (statement != nullptr && statement->kind == Statement::Kind::in_order) {
        forms = (statement->result.is_indirect ? parallel_scatter : parallel_scan)(*statement, buffers_);
      }
      if (forms.empty()) block.push_back(std::move(step));
      for (Statement& form : forms) {
        if (form.extents.empty()) symbols.insert(form.result.buffer);
        block.emplace_back(std::move(form));
      }
    }
    writer_.adopt_buffers(first_new, buffers_.size());
    return block;
  }

  /// A scalar that comes from an array stays on the device, so that the host need not wait for it.
  [[nodiscard]] bool is_hosts_scalar(const Statement& statement) const {
    const auto is_at_hand = [&](const Operand& operand) {
      return operand.kind != Operand::Kind::memory || buffers_[operand.access.buffer].is_passed_by_value;
    };
    return statement.extents.empty() && buffers_[statement.result.buffer].fits_register &&
           (!statement.refusal.empty() || std::ranges::all_of(statement.operands, is_at_hand));
  }

  void add(Nest nest) {
    if (nest.is_loop()) return is_tiny(nest) ? add_tiny(std::move(nest)) : add_launches(std::move(nest));
    Statement& statement = *nest.statement;
    const bool is_step = is_hosts_scalar(statement);
    if (is_step) buffers_[statement.result.buffer].is_passed_by_value = true;
    if (is_step || options_.fusion == Fusion::none || !statement.refusal.empty() ||
        statement.kind == Statement::Kind::matmul) {
      if (!is_step || !statement.refusal.empty()) launch_tiny();
      return writer_.add(std::move(statement), is_step);
    }
    if (!statement.extents.empty()) return add_launches(std::move(nest));
    // A kernel delays its stores, and a later statement may read that item by another index.
    const bool writes_an_array = !buffers_[statement.result.buffer].fits_register;
    add_tiny(std::move(nest));
    if (writes_an_array) launch_tiny();
  }

  [[nodiscard]] bool is_tiny(Nest& loop) const {
    return options_.fusion == Fusion::all &&
           std::ranges::all_of(statements_in(loop.body), [&](const Statement* each) {
             const Size items = product(each->extents);
             const int64_t most = each->extents.size() == 1 ? options_.spread.most_items_of_tiny_loop
                                                            : options_.spread.most_items_of_tiny_nest;
             return items.is_constant() && items.value() <= most && !each->result.is_indirect;
           });
  }

  /// Whether the tiny work is within what any kernel may have, in operands and in scratch.
  [[nodiscard]] bool does_tiny_work_fit() {
    constexpr size_t most_statements = 120;
    constexpr int64_t most_scratch_bytes = 2048;
    const std::vector<Statement*> statements = statements_in(tiny_);
    std::set<BufferId> scratch;
    int64_t bytes = 0;
    for (const Statement* each : statements) {
      const Buffer& buffer = buffers_[each->result.buffer];
      if (buffer.storage == Storage::scratch && scratch.insert(each->result.buffer).second) {
        bytes += buffer.bytes.value();
      }
    }
    return statements.size() <= most_statements && bytes <= most_scratch_bytes;
  }

  void add_tiny(Nest nest) {
    tiny_.push_back(std::move(nest));
    if (tiny_.size() == 1 || does_tiny_work_fit()) return;
    Nest last = std::move(tiny_.back());
    tiny_.pop_back();
    launch_tiny();
    tiny_.push_back(std::move(last));
  }

  void launch_tiny() {
    std::vector<Nest> nests = std::exchange(tiny_, {});
    if (nests.size() == 1 && nests[0].is_loop()) return add_launches(std::move(nests[0]));
    if (!nests.empty()) writer_.add(launch_of_one_team(std::move(nests), options_));
  }

  void add_launches(Nest nest) {
    launch_tiny();
    const auto first_new = static_cast<BufferId>(buffers_.size());
    SpreadLoop spread = spread_over_threads(std::move(nest), buffers_, options_);
    writer_.adopt_buffers(first_new, buffers_.size());
    for (Statement& size : spread.sizes) add({.statement = std::move(size)});
    for (const Launch& launch : spread.launches) writer_.add(launch);
  }

  std::vector<Buffer>& buffers_;
  DeviceStyle::Refusal refusal_;
  const ScheduleOptions& options_;
  BlockWriter writer_;
  /// Short loops and statements with none, which one team will compute in turn.
  std::vector<Nest> tiny_;
};

/// A launch for each item would take a thousand times as long as the host's code.
void refuse_scalar_loops(const Graph& graph, const Lowered& lowered, const std::vector<Buffer>& buffers) {
  const auto has = [&](BlockId block, const auto& is_such) {
    return std::ranges::any_of(lowered.blocks[block], [&](const auto& step) {
      return std::holds_alternative<Statement>(step) && is_such(std::get<Statement>(step));
    });
  };
  const auto has_arrays = [&](BlockId block) {
    return has(block, [](const Statement& each) { return !each.extents.empty(); });
  };
  const auto has_items = [&](BlockId block) {
    return has(block, [&](const Statement& each) {
      return std::ranges::any_of(each.memory_accesses(), [&](const Access* access) {
        return !buffers[access->buffer].fits_register;
      });
    });
  };
  bool is_all_scalars = true;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) is_all_scalars = is_all_scalars && !has_arrays(id);
  for (const NaturalLoop& loop : natural_loops_of(graph)) {
    if (std::ranges::none_of(loop.blocks, has_arrays) &&
        (is_all_scalars || std::ranges::any_of(loop.blocks, has_items))) {
      throw Unsupported(Why::device_scalar_loop);
    }
  }
}

}  // namespace

Schedule schedule_for_device(const Graph& graph, DeviceStyle::Refusal refusal,
                             const ScheduleOptions& options) {
  if (graph.has_overlapping_inputs) throw Unsupported(Why::device_overlap);
  Lowered lowered = lower(graph);
  std::set<BufferId> symbols = symbols_of(graph, lowered);
  Schedule result = begin_schedule(graph, lowered);
  refuse_scalar_loops(graph, lowered, result.buffers);
  for (const ValueId input : graph.inputs) {
    result.buffers[input].is_passed_by_value = result.buffers[input].fits_register;
  }
  for (const Block& block : graph.blocks) {
    for (const ValueId scalar : block.parameters.scalars) {
      result.buffers[scalar].is_passed_by_value = result.buffers[scalar].fits_register;
    }
  }
  for (size_t id = 0; id < graph.blocks.size(); ++id) {
    result.blocks.push_back(DeviceBlockScheduler(graph.blocks[id], result, refusal, options)
                                .run(std::move(lowered.blocks[id]), symbols));
  }
  return result;
}

}  // namespace jitscope
