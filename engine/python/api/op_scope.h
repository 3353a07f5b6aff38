#pragma once

#include <optional>

#include "engine/python/api/slots.h"
#include "engine/settings/settings.h"

namespace jitscope::python {

/// What the `autocast` blocks and calls in progress on one thread ask of ops. Where they ask nothing, the
/// global setting holds.
struct OpScope {
  std::optional<Precision> precision;
  std::optional<BackendPolicy> backend_policy;
  std::optional<Math> math;

  /// In a call of a function with these settings.
  [[nodiscard]] OpScope inside(const Settings& settings) const {
    return {settings.has_own_precision ? settings.precision : precision,
            settings.has_own_backend_policy ? settings.backend_policy : backend_policy,
            settings.has_own_math ? settings.math : math};
  }
  [[nodiscard]] OpScope in_full_precision() const { return {Precision::keep, backend_policy, math}; }
  [[nodiscard]] Math math_under(const Settings& settings) const { return math.value_or(settings.math); }
  [[nodiscard]] Precision precision_under(const Settings& settings) const {
    return precision.value_or(settings.precision);
  }
  [[nodiscard]] Mixing mixing(const Settings& settings, bool covers_arrays) const {
    return {precision_under(settings), covers_arrays};
  }
};

/// It undoes only what it changed, because a call may leave an `autocast` block open for its caller.
class ScopeChange {
 public:
  ScopeChange(OpScope& scope, const OpScope& inner) : scope_(scope), outer_(scope), inner_(inner) {
    scope = inner;
  }
  ScopeChange(const ScopeChange&) = delete;
  ScopeChange& operator=(const ScopeChange&) = delete;
  ~ScopeChange() {
    if (inner_.precision != outer_.precision) scope_.precision = outer_.precision;
    scope_.backend_policy = outer_.backend_policy;
    scope_.math = outer_.math;
  }

 private:
  OpScope& scope_;
  OpScope outer_;
  OpScope inner_;
};

/// Those of code that is in no function with values of its own. The interpreter lock protects them.
const Settings& global_settings();

}  // namespace jitscope::python
