#pragma once

#include "engine/python/api/slots.h"
#include "engine/records/function_info.h"
#include "engine/records/ids.h"

namespace jitscope::python {

/// All that guards and capture may ask of a function that the engine serves, when a graph inlines it.
class Callee {
 public:
  [[nodiscard]] virtual FunctionId id() const = 0;
  [[nodiscard]] virtual const FunctionInfo& info() const = 0;
  /// Whether its mode is eager, and a graph must therefore call it.
  virtual bool refuses_inlining(const VectorCall& caller) = 0;
  /// Whether its calls are being counted, which would stop if a loop inlined it.
  [[nodiscard]] virtual bool is_counted() const = 0;
  /// Whether a call of it leaves the caller's precision, math and device as they are. It changes nothing, so
  /// guards may ask.
  [[nodiscard]] virtual bool keeps_rules_of(const VectorCall& caller) const = 0;

 protected:
  ~Callee() = default;
};

}  // namespace jitscope::python
