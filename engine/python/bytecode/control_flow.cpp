#include "engine/python/bytecode/control_flow.h"

#include <algorithm>
#include <climits>
#include <iterator>

namespace jitscope::python {
namespace {

const NativeInstruction& native_of(const Bytecode& bytecode, int instruction) {
  while (!bytecode.instructions[instruction].starts_group()) --instruction;
  return bytecode.instructions[instruction].natives.back();
}

/// The other jumps back are those of `yield from` and of handlers.
bool is_back_jump(const NativeInstruction& native) {
  return native.name.find("BACKWARD") != std::string::npos && !native.name.ends_with("NO_INTERRUPT");
}

/// From 3.12 a comprehension has no code of its own.
bool ends_a_comprehension(const BytecodeInstruction& step) {
  return step.opcode == Opcode::list_append || step.opcode == Opcode::set_add ||
         step.opcode == Opcode::dict_insert;
}

}  // namespace

std::vector<int> successors_of(const Bytecode& bytecode, int instruction) {
  const BytecodeInstruction& step = bytecode.instructions.at(instruction);
  std::vector<int> successors;
  const bool goes_on =
      step.opcode != Opcode::jump && step.opcode != Opcode::return_value && step.opcode != Opcode::raise;
  if (goes_on && instruction + 1 < std::ssize(bytecode.instructions)) successors.push_back(instruction + 1);
  if (step.is_jump()) successors.push_back(step.argument);
  return successors;
}

ControlFlow::ControlFlow(const Bytecode& bytecode) : is_jump_target(bytecode.instructions.size()) {
  // Handlers may lie at the end and jump back, which makes no loop, so only what runs without raising counts.
  std::vector<bool> seen(bytecode.instructions.size());
  for (std::vector<int> pending{0}; !pending.empty();) {
    const int reached = pending.back();
    pending.pop_back();
    if (seen[reached]) continue;
    seen[reached] = true;
    std::ranges::copy(successors_of(bytecode, reached), std::back_inserter(pending));
    if (!bytecode.instructions[reached].is_jump()) continue;
    const int target = bytecode.instructions[reached].argument;
    is_jump_target[target] = true;
    if (target <= reached) loop_ends[target] = std::max(loop_ends[target], reached);
  }
  // `continue` in a while loop jumps to an earlier head than the loop's own last jump.
  for (auto& [head, end] : loop_ends) {
    for (const auto& [inner_head, inner_end] : loop_ends) {
      if (inner_head > head && inner_head <= end) end = std::max(end, inner_end);
    }
  }
}

std::vector<LoopStatement> find_loop_statements(const Bytecode& bytecode) {
  const std::vector<BytecodeInstruction>& steps = bytecode.instructions;
  std::vector<LoopStatement> loops;
  for (const auto& [head, end] : ControlFlow(bytecode).loop_ends) {
    if (end == 0 || ends_a_comprehension(steps[end - 1])) continue;
    LoopStatement loop{head, steps[head].first_unit, native_of(bytecode, end).unit, INT_MAX};
    for (int each = head; each < std::ssize(steps); ++each) {
      if (each <= end && steps[each].line > 0) loop.line = std::min(loop.line, steps[each].line);
      const bool comes_round =
          steps[each].is_jump() && steps[each].argument == head && is_back_jump(native_of(bytecode, each));
      if (comes_round) loop.back_jumps.push_back(native_of(bytecode, each));
    }
    if (!loop.back_jumps.empty() && loop.line != INT_MAX) loops.push_back(std::move(loop));
  }
  return loops;
}

}  // namespace jitscope::python
