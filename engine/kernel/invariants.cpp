#include "engine/kernel/invariants.h"

#include <algorithm>
#include <utility>

#include "engine/graph/routine.h"

namespace jitscope {
namespace {

/// Less is quicker to do again inside the kernel that uses it.
constexpr double least_kept_ns = 20;

std::vector<BufferId> read_by(const Statement& statement) {
  std::vector<BufferId> read = statement.symbols();
  for (const Operand& operand : statement.operands) {
    if (operand.kind == Operand::Kind::memory) read.push_back(operand.access.buffer);
  }
  return read;
}

/// Whether reading its result takes much less than computing it.
bool is_worth_keeping(const Statement& statement) {
  const bool is_slow = statement.primitive == Primitive::library ||
                       statement.primitive == Primitive::divide || statement.primitive == Primitive::sqrt ||
                       statement.operands[0].access.is_indirect;
  return !statement.extents.empty() && (statement.kind == Statement::Kind::matmul ||
                                        ((is_slow || statement.kind == Statement::Kind::reduce) &&
                                         statement.estimated_ns() >= least_kept_ns));
}

}  // namespace

Invariants::Invariants(const Graph& graph, const Lowered& lowered, const std::vector<Buffer>& buffers) {
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    for (const auto& step : lowered.blocks[id]) {
      if (const auto* statement = std::get_if<Statement>(&step)) ++writers_[statement->result.buffer];
      if (const auto* call = std::get_if<HostCall>(&step)) {
        for (const BufferId written : call->written) ++writers_[written];
      }
    }
  }
  for (NaturalLoop& found : natural_loops_of(graph)) {
    Loop& loop = loops_.emplace_back(Loop{std::move(found)});
    find_changing(loop, graph, lowered, buffers);
    for (const BlockId id : loop.blocks) {
      size_t& own = innermost_.try_emplace(id, loops_.size() - 1).first->second;
      if (loop.blocks.size() < loops_[own].blocks.size()) own = loops_.size() - 1;
    }
  }
}

void Invariants::find_changing(Loop& loop, const Graph& graph, const Lowered& lowered,
                               const std::vector<Buffer>& buffers) const {
  std::vector<const Statement*> statements;
  for (const BlockId id : loop.blocks) {
    const Block& block = graph.blocks[id];
    loop.changing.insert(block.parameters.scalars.begin(), block.parameters.scalars.end());
    loop.changing.insert(block.parameters.arrays.begin(), block.parameters.arrays.end());
    if (const auto* jump = std::get_if<Jump>(&block.terminator)) {
      loop.changing.insert(jump->arguments.arrays.begin(), jump->arguments.arrays.end());
    }
    for (const Node& node : block.nodes) {
      if (node.as<op::Allocate>() != nullptr) loop.changing.insert(node.results[0]);
    }
    for (const auto& step : lowered.blocks[id]) {
      if (const auto* statement = std::get_if<Statement>(&step)) statements.push_back(statement);
      if (const auto* call = std::get_if<HostCall>(&step)) {
        loop.changing.insert(call->written.begin(), call->written.end());
        if (call->routine->reaches_inputs) loop.changing.insert(graph.inputs.begin(), graph.inputs.end());
      }
    }
  }
  const auto changes = [&](BufferId buffer) { return loop.changing.contains(buffer); };
  for (size_t known = SIZE_MAX; std::exchange(known, loop.changing.size()) != loop.changing.size();) {
    for (const Statement* each : statements) {
      const BufferId result = each->result.buffer;
      if (changes(result)) continue;
      const bool is_own =
          !each->is_visible_store && writers_.at(result) == 1 && !buffers[result].changes_hands;
      if (!is_own || std::ranges::any_of(read_by(*each), changes)) loop.changing.insert(result);
    }
  }
}

std::vector<Stage> Invariants::set_apart(std::vector<Stage> stages, BlockId block) const {
  if (!innermost_.contains(block)) return stages;
  const std::set<BufferId>& changing = loop_of(block).changing;
  std::set<BufferId> kept;
  for (size_t stage = stages.size(); stage-- > 0;) {
    const std::vector<Statement>& statements = stages[stage].statements;
    for (size_t position = statements.size(); position-- > 0;) {
      const Statement& each = statements[position];
      if (changing.contains(each.result.buffer) ||
          !(kept.contains(each.result.buffer) || is_worth_keeping(each))) {
        continue;
      }
      kept.insert(each.result.buffer);
      for (const BufferId read : read_by(each)) kept.insert(read);
    }
  }
  std::vector<Stage> parted;
  for (Stage& stage : stages) {
    Stage once{.is_invariant = true};
    for (Statement& each : std::exchange(stage.statements, {})) {
      (kept.contains(each.result.buffer) ? once : stage).statements.push_back(std::move(each));
    }
    if (!once.statements.empty()) parted.push_back(std::move(once));
    parted.push_back(std::move(stage));
  }
  return parted;
}

}  // namespace jitscope
