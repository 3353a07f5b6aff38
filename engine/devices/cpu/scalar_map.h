#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/kernel/statement.h"

/// Maps on single items, as control code computes them.
namespace jitscope::cpu {

/// With `as_numpy`, it raises exactly the flags that NumPy's op would, and may be slower.
llvm::Value* emit_scalar_map(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                             bool as_numpy);

/// Whether `emit_may_have_failed` can tell anything. Otherwise it always holds.
bool has_cheap_test(const Statement& map);

/// A cheap test that holds whenever NumPy would have reported an error, and seldom otherwise.
llvm::Value* emit_may_have_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                                  llvm::Value* result);

}  // namespace jitscope::cpu
