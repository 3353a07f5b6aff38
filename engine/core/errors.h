#pragma once

#include <stdexcept>
#include <string>

#include "engine/reasons/reason.h"

namespace jitscope {

/// The user asked for something invalid. The message names the cause and the mend.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The engine cannot do this exactly as NumPy would, so CPython runs it.
class Unsupported : public ErrorWithReason {
 public:
  using ErrorWithReason::ErrorWithReason;
};

/// Unsupported only because a size or a number is not known until the graph runs.
class NeedsConstant : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

/// A bug in jitscope. It is reported, and never aborts the host interpreter.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& what) : std::logic_error("a bug in jitscope: " + what) {}
};

inline void expect(bool holds, const char* invariant) {
  if (!holds) throw InternalError(invariant);
}

}  // namespace jitscope
