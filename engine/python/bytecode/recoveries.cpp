#include "engine/python/bytecode/recoveries.h"

#include <algorithm>
#include <optional>

#include "engine/python/api/imports.h"
#include "engine/python/bytecode/control_flow.h"

namespace jitscope::python {
namespace {

/// For each group that runs without an exception. Empty if an instruction's effect is unknown.
std::vector<std::optional<int>> depths_without_exceptions(const Bytecode& bytecode) {
  const pybind11::object numbers = import_module("opcode").attr("opmap");
  std::vector<std::optional<int>> depths(bytecode.instructions.size());
  for (std::vector<std::pair<int, int>> pending{{0, 0}}; !pending.empty();) {
    const auto [first, depth] = pending.back();
    pending.pop_back();
    if (depths[first]) continue;
    depths[first] = depth;
    const BytecodeInstruction& leader = bytecode.instructions[first];
    if (leader.opcode == Opcode::unsupported && !leader.can_step) return {};
    const auto depth_after = [&](bool jumps) {
      // The decoder leaves out the instructions that end a loop.
      if (jumps && leader.opcode == Opcode::next_or_jump) return depth - 1;
      int after = depth;
      for (const NativeInstruction& native : leader.natives) {
        after += PyCompile_OpcodeStackEffectWithJump(numbers[native.name.c_str()].cast<int>(),
                                                     native.argument, jumps ? 1 : 0);
      }
      return after;
    };
    const int end = bytecode.end_of_group(first);
    for (int each = first; each < end; ++each) {
      const BytecodeInstruction& step = bytecode.instructions[each];
      if (step.is_jump()) pending.emplace_back(step.argument, depth_after(true));
    }
    const bool goes_on = bytecode.instructions[end - 1].opcode != Opcode::jump &&
                         std::ranges::count(successors_of(bytecode, end - 1), end) > 0;
    if (goes_on) pending.emplace_back(end, depth_after(false));
  }
  return depths;
}

}  // namespace

std::vector<Recovery> find_recoveries(const Bytecode& bytecode) {
  if (bytecode.handled.empty()) return {};
  const std::vector<BytecodeInstruction>& steps = bytecode.instructions;
  const std::vector<std::optional<int>> depths = depths_without_exceptions(bytecode);
  // From 3.14, a `with` may keep a null beside its `__exit__`.
  const bool may_keep_nulls =
      std::ranges::count(steps, Opcode::load_special, &BytecodeInstruction::opcode) > 0;
  std::vector<Recovery> found;
  for (int each = 0; each < std::ssize(depths); ++each) {
    if (steps[each].opcode != Opcode::jump || depths[each]) continue;
    const std::optional<int> depth = depths[steps[each].argument];
    if (depth && (*depth == 0 || !may_keep_nulls)) found.push_back({each, *depth});
  }
  return found;
}

}  // namespace jitscope::python
