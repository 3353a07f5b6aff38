#pragma once

#include <compare>
#include <string>

#include "engine/python/bytecode/bytecode.h"

namespace jitscope::python {

/// A way to enter a function's code in the middle.
///
/// Its code has one free variable more than the function's: a cell that holds a tuple of the set locals that
/// are not free, then the stack from its top, with `null_marker()` for a null. If it pauses, it leaves in
/// that cell a tuple of the stack from its bottom, then whether a jump was taken. An exception goes to the
/// function's own handlers, and then the function runs on to its end. One that `recovers` stops where a
/// handler is done instead, and leaves the stack, a tuple of all locals, and the instruction to go on from.
struct Continuation {
  enum class Kind : uint8_t {
    finish,  ///< Runs on from the instruction.
    step,    ///< Runs the instruction's group, and pauses.
    call,    ///< Negates the top of the stack, as if that were the instruction's call, and pauses.
    pause,   ///< Only lets CPython run the handlers of signals, and other threads.
  };

  Kind kind = Kind::finish;
  int instruction = 0;
  /// These hold a 1 or a 0 for each. Every trip builds and compares them, which is fastest with strings.
  std::string is_local_set;
  /// From the bottom of the stack.
  std::string is_null;
  /// If not, an exception ends it.
  bool has_handlers = true;
  bool recovers = false;

  auto operator<=>(const Continuation&) const = default;
};

/// The code takes one argument, which it ignores, if the function takes any: `super()` wants that.
pybind11::object encode(pybind11::handle code, const Bytecode& bytecode, const Continuation& continuation);

bool is_continuation(pybind11::handle code);

pybind11::handle null_marker();

}  // namespace jitscope::python
