#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/python/guards/guard.h"
#include "engine/records/events.h"

namespace jitscope::python {

/// Whether a symbol is to be an input.
using Widener = std::function<bool(const Symbol&)>;

/// Where a call keeps the value of a symbol.
struct SymbolSource {
  Slot slot = 0;
  int axis = 0;
  Symbol::Kind kind = Symbol::Kind::integer;

  /// Guards must have established the object's type, and an array's rank.
  [[nodiscard]] int64_t read(const Slots& slots) const;
  bool operator==(const SymbolSource&) const = default;
};

/// The guards of one capture, and their description.
struct Guards {
  std::vector<Guard> checks;
  /// One for each check.
  std::vector<GuardNote> notes;
  /// One for each slot: "x", "self.weights", "np.tanh".
  std::vector<std::string> labels;
  /// What capture asked the policy about, in that order, and where each is found.
  std::vector<Symbol> symbols;
  std::vector<SymbolSource> sources;

  /// For slots on which that guard has just failed.
  [[nodiscard]] Missed::Difference explain_failure(uint32_t guard, const Slots& slots) const;
  /// What each check takes on a call that passes them all; empty if it does not.
  [[nodiscard]] std::vector<double> time_each(Slots& slots) const;
  /// The arrays and constants, which are what most often tells entries apart.
  [[nodiscard]] std::string signature(std::string number_rules) const;
};

}  // namespace jitscope::python
