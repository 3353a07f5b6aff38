#pragma once

#include "engine/python/api/slots.h"
#include "engine/records/function_info.h"
#include "engine/records/ids.h"

namespace jitscope::python {

/// All that guards and capture may ask of a function that the engine serves, when a graph inlines it.
class Callee {
 public:
  /// What a loop would take from its row by inlining it.
  enum class Timing : uint8_t {
    none,
    brief,  ///< Its calls are too short to be worth timing one by one, so the loop need only count them.
    timed,
  };

  [[nodiscard]] virtual FunctionId id() const = 0;
  [[nodiscard]] virtual const FunctionInfo& info() const = 0;
  /// Whether its mode is eager, and a graph must therefore call it.
  virtual bool refuses_inlining(const VectorCall& caller) = 0;
  [[nodiscard]] virtual Timing timing() const = 0;
  /// Whether a call of it leaves the caller's precision, math and device as they are. It changes nothing, so
  /// guards may ask.
  [[nodiscard]] virtual bool keeps_rules_of(const VectorCall& caller) const = 0;

 protected:
  ~Callee() = default;
};

}  // namespace jitscope::python
