#pragma once

#include <map>
#include <vector>

#include "engine/python/bytecode/bytecode.h"

namespace jitscope::python {

/// Where it may go next without raising.
std::vector<int> successors_of(const Bytecode& bytecode, int instruction);

struct ControlFlow {
  explicit ControlFlow(const Bytecode& bytecode);

  std::vector<bool> is_jump_target;
  /// The last instruction of each loop, by its first. Loops nest properly.
  std::map<int, int> loop_ends;
};

/// A `for` or `while` statement, in code units.
struct LoopStatement {
  /// The instruction that each iteration starts at.
  int head = 0;
  int first_unit = 0;
  int last_unit = 0;
  int line = 0;
  /// The jumps with which it comes round.
  std::vector<NativeInstruction> back_jumps;

  [[nodiscard]] bool covers(int unit) const { return unit >= first_unit && unit <= last_unit; }
};

/// Outer ones come before those inside them.
std::vector<LoopStatement> find_loop_statements(const Bytecode& bytecode);

}  // namespace jitscope::python
