#include "engine/python/bytecode/taken_loop.h"

#include <algorithm>

namespace jitscope::python {

TakenLoop::TakenLoop(const Bytecode& bytecode, const ControlFlow& flow, int its_head)
    : head(its_head),
      end(flow.loop_ends.at(head)),
      first_name(bytecode.locals),
      is_assigned(bytecode.locals),
      needs_its_frame(bytecode.instructions.size(), true) {
  const std::vector<BytecodeInstruction>& steps = bytecode.instructions;
  if (steps[head].opcode == Opcode::next_or_jump) {
    body = bytecode.end_of_group(head);
    exit = steps[head].argument;
  }
  const auto [first, last] =
      *std::ranges::find_if(flow.loop_ends, [&](const auto& around) { return around.second >= head; });
  for (int each = first; each <= last; ++each) {
    const BytecodeInstruction& step = steps[each];
    if (step.opcode == Opcode::store_local) is_assigned[step.argument] = true;
    // A name that any function declares global has STORE_GLOBAL at the top level too, and stays a global.
    const bool stores_a_name = step.starts_group() && step.natives.back().name == "STORE_NAME";
    if (stores_a_name && !local_of(step.object)) names.push_back(step.object);
  }
  is_assigned.resize(countdown() + 1, true);
  for (int each = head; each <= end; each = bytecode.end_of_group(each)) {
    const Opcode closing = steps[bytecode.end_of_group(each) - 1].opcode;
    // A `finally` block on the way out: CPython would look for the handler of its exception at the head.
    // From 3.12, the compiler leaves some jumps out of every handler's range.
    const bool has_left_a_handler = steps[each].handler < 0 && steps[head].handler >= 0 &&
                                    !steps[bytecode.end_of_group(each) - 1].is_jump();
    needs_its_frame[each] =
        closing == Opcode::return_value || closing == Opcode::yield_value || has_left_a_handler;
  }
}

std::optional<size_t> TakenLoop::local_of(pybind11::handle name) const {
  const auto found = std::ranges::find_if(names, [&](pybind11::handle own) {
    return PyUnicode_CheckExact(name.ptr()) && PyUnicode_Compare(own.ptr(), name.ptr()) == 0;
  });
  return found == names.end() ? std::nullopt : std::optional(first_name + (found - names.begin()));
}

}  // namespace jitscope::python
