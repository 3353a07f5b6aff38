#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/python/guards/guard.h"

namespace jitscope::python {

/// Tries the guard that has turned most calls away before the rest, with only what it depends on.
class GuardPrefilter {
 public:
  struct Failure {
    uint32_t position = 0;
    /// Every earlier guard has passed.
    bool is_in_turn = false;
  };

  /// As `first_failure`, but not always the first.
  std::optional<Failure> find_failure(const std::vector<Guard>& guards, Slots& slots,
                                      bool is_likely_to_pass) {
    if (!is_likely_to_pass && shortcut_) {
      if (const std::optional<uint32_t> failed = try_shortcut(slots)) {
        return count(guards, slots, {*failed, false});
      }
    }
    const std::optional<uint32_t> failed = first_failure(guards, slots);
    return failed ? std::optional(count(guards, slots, {*failed, true})) : std::nullopt;
  }

 private:
  struct Shortcut {
    std::vector<Guard> guards;
    /// Of each among all the guards.
    std::vector<uint32_t> positions;
  };

  static Shortcut shortcut_to(uint32_t telling, const std::vector<Guard>& guards, Slot first_fetched);
  std::optional<uint32_t> try_shortcut(Slots& slots) const;
  Failure count(const std::vector<Guard>& guards, const Slots& slots, Failure failure);

  /// Shared, because another thread may replace it while a guard allocates.
  std::shared_ptr<const Shortcut> shortcut_;
  std::vector<int64_t> failures_;
};

}  // namespace jitscope::python
