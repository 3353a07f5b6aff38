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
  bool covers_arrays = false;
  std::optional<Math> math;

  /// In a call of a function with these settings. One that a recording adopted must behave as it does
  /// without, so `autocast` alone leaves its NumPy arrays as they are.
  [[nodiscard]] OpScope inside(const Settings& settings, bool is_jitted) const {
    return {settings.has_own_precision ? settings.precision : precision,
            settings.has_own_backend_policy ? settings.backend_policy : backend_policy,
            covers_arrays || is_jitted || settings.precision != Precision::keep,
            settings.has_own_math ? settings.math : math};
  }
  [[nodiscard]] OpScope in_full_precision() const {
    return {Precision::keep, backend_policy, covers_arrays, math};
  }
  [[nodiscard]] Math math_under(const Settings& settings) const { return math.value_or(settings.math); }
  [[nodiscard]] Mixing mixing(const Settings& settings) const {
    const Precision chosen = precision.value_or(settings.precision);
    return {chosen, covers_arrays && chosen != Precision::keep};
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
    scope_.covers_arrays = outer_.covers_arrays;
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
