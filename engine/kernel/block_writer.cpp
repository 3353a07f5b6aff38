#include "engine/kernel/block_writer.h"

#include <utility>

#include "engine/kernel/buffers.h"
#include "engine/kernel/linearise.h"

namespace jitscope {

BlockWriter::BlockWriter(const Block& block, Schedule& schedule, bool reserves_all)
    : schedule_(schedule),
      block_{.parameters = block.parameters,
             .terminator = block.terminator,
             .interruption = block.interruption,
             .counter = block.counter},
      reserves_all_(reserves_all),
      written_(schedule.buffers.size(), true) {
  for (const Node& node : block.nodes) {
    if (node.results.empty() || node.as<op::View>() != nullptr) continue;
    written_[node.results[0]] = false;
    unreserved_.insert(node.results[0]);
  }
}

void BlockWriter::add(Statement statement, bool is_step) {
  reserve(statement.result.buffer);
  for (const Operand& operand : statement.operands) {
    if (operand.kind == Operand::Kind::memory) reserve(operand.access.buffer);
  }
  written_[statement.result.buffer] = true;
  block_.can_warn = block_.can_warn || statement.can_warn;
  if (is_step) {
    block_.steps.emplace_back(std::move(statement));
  } else {
    add_task(std::move(statement));
  }
}

void BlockWriter::add(const Launch& launch) {
  add_kernel(launch);
  add_task(task::Launch{schedule_.kernels.size() - 1});
}

void BlockWriter::add(HostCall call) {
  for (const BufferId buffer : call.buffers()) reserve(buffer);
  for (const BufferId buffer : call.written) written_[buffer] = true;
  const std::optional<ExitId> exit = call.exit;
  add_task(std::move(call));
  std::get<TaskRange>(block_.steps.back()).exit = exit;
}

Kernel& BlockWriter::add_kernel(Launch launch) {
  Kernel& kernel = schedule_.kernels.emplace_back(linearise(launch, schedule_.buffers, written_));
  for (const Statement* statement : statements_in(launch.nests)) {
    kernel.origins.emplace_back(statement->site, statement->origin);
    kernel.origin_costs.push_back(statement->estimated_ns());
  }
  block_.can_warn = block_.can_warn || kernel.can_warn;
  if (kernel.chunk_count) add_task(task::CountChunks{schedule_.kernels.size() - 1});
  for (const BufferId buffer : kernel.buffers) reserve(buffer);
  return kernel;
}

void BlockWriter::add_task(Task task) {
  const auto index = static_cast<uint32_t>(schedule_.tasks.size());
  schedule_.tasks.push_back(std::move(task));
  const auto* open = block_.steps.empty() ? nullptr : std::get_if<TaskRange>(&block_.steps.back());
  if (open == nullptr || open->exit || open->is_invariant != is_invariant_) {
    block_.steps.emplace_back(TaskRange{.first = index, .end = index, .is_invariant = is_invariant_});
  }
  ++std::get<TaskRange>(block_.steps.back()).end;
}

void BlockWriter::adopt_buffers(BufferId first, BufferId end) {
  written_.resize(schedule_.buffers.size());
  for (BufferId buffer = first; buffer < end; ++buffer) {
    unreserved_.insert(buffer);
    written_[buffer] = false;
  }
}

void BlockWriter::reserve(BufferId buffer) {
  const Buffer& info = schedule_.buffers[buffer];
  if (unreserved_.erase(buffer) != 0 && (reserves_all_ ? !info.is_passed_by_value : info.is_dynamic())) {
    add_task(task::Reserve{buffer});
  }
}

Schedule::Block BlockWriter::finish() && {
  // An array that nothing has written yet must still exist for the next block, or the caller.
  for (const BufferId buffer : std::set(unreserved_)) {
    const Storage storage = schedule_.buffers[buffer].storage;
    if (storage == Storage::lasting || storage == Storage::output) reserve(buffer);
  }
  return std::move(block_);
}

Schedule begin_schedule(const Graph& graph, const Lowered& lowered) {
  Schedule result{.buffers = find_buffers(graph), .constants = lowered.constants};
  for (const Value& value : graph.values) result.dtypes.push_back(value.dtype);
  for (const Exit& exit : graph.exits) result.exits.push_back(values_needed_by(graph, exit));
  return result;
}

}  // namespace jitscope
