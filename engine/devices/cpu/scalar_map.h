#pragma once

#include "engine/devices/cpu/lanes.h"
#include "engine/kernel/statement.h"

/// Maps as control code computes them: on single items, or on a vector of iterations.
namespace jitscope::cpu {

/// With `as_numpy`, it raises exactly the flags that NumPy's op would, and may be slower.
llvm::Value* emit_scalar_map(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                             bool as_numpy);

/// The same for a library function, with no shortcut.
llvm::Value* emit_function_call(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                                bool as_numpy);

/// A product or a root that stands in for C's `pow`. They round alike, except near the middle between two
/// floats.
struct Shortcut {
  llvm::Value* result = nullptr;
  llvm::Value* is_right = nullptr;
};
bool has_shortcut(const Statement& map, const Host& host);
Shortcut emit_shortcut(Lanes& lanes, const Statement& map, llvm::Value* x);

/// Whether `emit_may_have_failed` can tell anything. Otherwise it always holds.
bool has_cheap_test(const Statement& map);

/// A cheap test that holds whenever NumPy would have reported an error, and seldom otherwise.
llvm::Value* emit_may_have_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                                  llvm::Value* result);
/// The same, but it lets an infinity pass that came from an operand, as in a table of distances.
llvm::Value* emit_has_likely_failed(Lanes& lanes, const Statement& map, llvm::ArrayRef<llvm::Value*> operands,
                                    llvm::Value* result);

bool is_float_arithmetic(const Statement& map);
/// Whether the result is not finite if that operand is not.
bool passes_on_failure(const Statement& map, size_t operand);

}  // namespace jitscope::cpu
