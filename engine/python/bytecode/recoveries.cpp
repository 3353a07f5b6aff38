#include "engine/python/bytecode/recoveries.h"

#include <algorithm>
#include <optional>

#include "engine/python/api/imports.h"
#include "engine/python/bytecode/control_flow.h"

namespace jitscope::python {
namespace {

/// The first instruction of a group, and the depth of the stack there.
using DepthAt = std::pair<int, int>;
using Depths = std::vector<std::optional<int>>;

/// Of the native instructions from that group up to the next, some of which the decoder leaves out.
int64_t effect_of_group(const Bytecode& bytecode, int first, bool jumps) {
  const BytecodeInstruction& leader = bytecode.instructions[first];
  // The instructions that end a loop are not at the target of its jump.
  if (jumps && leader.opcode == Opcode::next_or_jump) return -loop_slots;
  const int end_unit =
      jumps ? leader.natives.back().unit + 1 : bytecode.instructions[bytecode.end_of_group(first)].first_unit;
  const pybind11::object numbers = import_module("opcode").attr("opmap");
  int64_t effect = 0;
  for (auto native =
           std::ranges::lower_bound(bytecode.natives, leader.first_unit, {}, &NativeInstruction::unit);
       native != bytecode.natives.end() && native->unit < end_unit; ++native) {
    effect += PyCompile_OpcodeStackEffectWithJump(numbers[native->name.c_str()].cast<int>(), native->argument,
                                                  jumps ? 1 : 0);
  }
  return effect;
}

/// For each group that those lead to, if nothing raises.
Depths depths_from(const Bytecode& bytecode, std::vector<DepthAt> pending) {
  Depths depths(bytecode.instructions.size());
  while (!pending.empty()) {
    const DepthAt here = pending.back();
    pending.pop_back();
    if (depths[here.first]) continue;
    depths[here.first] = here.second;
    const auto go_to = [&](int next, bool jumps) {
      const int64_t depth = here.second + effect_of_group(bytecode, here.first, jumps);
      if (depth >= 0 && depth < PY_INVALID_STACK_EFFECT / 2) pending.emplace_back(next, depth);
    };
    const int end = bytecode.end_of_group(here.first);
    for (int each = here.first; each < end; ++each) {
      if (bytecode.instructions[each].is_jump()) go_to(bytecode.instructions[each].argument, true);
    }
    if (bytecode.instructions[end - 1].opcode != Opcode::jump &&
        std::ranges::count(successors_of(bytecode, end - 1), end) > 0) {
      go_to(end, false);
    }
  }
  return depths;
}

std::vector<DepthAt> handlers_of(const Bytecode& bytecode) {
  std::vector<DepthAt> handlers;
  for (int each = 0; each < std::ssize(bytecode.instructions); each = bytecode.end_of_group(each)) {
    if (const HandledRange* row = bytecode.handler_of(each)) {
      handlers.emplace_back(bytecode.instructions[each].handler, row->depth() + (row->wants_place() ? 2 : 1));
    }
  }
  return handlers;
}

}  // namespace

std::vector<Recovery> find_recoveries(const Bytecode& bytecode) {
  if (bytecode.handled.empty()) return {};
  const std::vector<BytecodeInstruction>& steps = bytecode.instructions;
  const Depths ordinary = depths_from(bytecode, {{0, 0}});
  const Depths handling = depths_from(bytecode, handlers_of(bytecode));
  // From 3.14, a `with` may keep a null beside its `__exit__`.
  const bool may_keep_nulls =
      std::ranges::count(steps, Opcode::load_special, &BytecodeInstruction::opcode) > 0;
  std::vector<Recovery> found;
  for (int each = 0; each < std::ssize(steps); ++each) {
    if (steps[each].opcode != Opcode::jump || ordinary[each]) continue;
    // A wrong depth would corrupt the frame, so both ways there must agree on it.
    const std::optional<int> depth = ordinary[steps[each].argument];
    if (depth && depth == handling[each] && (*depth == 0 || !may_keep_nulls)) found.push_back({each, *depth});
  }
  return found;
}

}  // namespace jitscope::python
