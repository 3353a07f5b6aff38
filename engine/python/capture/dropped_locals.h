#pragma once

#include <set>
#include <utility>

#include "engine/python/capture/retrace_hints.h"

namespace jitscope::python {

/// The locals that a capture has dropped because their function will not read them again, against those that
/// a callback may look for. flow/onlookers.h says when one may.
class DroppedLocals {
 public:
  void note_dropped_at_join(LocalId local) { dropped_.insert(local); }
  void note_dropped_at_exit() { has_exit_without_locals_ = true; }
  void note_onlooker() { has_onlooker_ = true; }
  /// It is unset where an onlooker may look.
  void note_missed(LocalId local) { missed_.insert(local); }

  /// Throws Retrace if an onlooker would miss a local that could have been kept.
  void keep_what_is_missed(RetraceHints& hints) const {
    if (!has_onlooker_) return;
    bool has_new_hint = !std::exchange(hints.exits_keep_locals, true) && has_exit_without_locals_;
    for (const LocalId& local : dropped_) {
      if (missed_.contains(local)) has_new_hint = hints.kept_locals.insert(local).second || has_new_hint;
    }
    if (has_new_hint) throw Retrace{};
  }

 private:
  std::set<LocalId> dropped_;
  std::set<LocalId> missed_;
  bool has_onlooker_ = false;
  bool has_exit_without_locals_ = false;
};

}  // namespace jitscope::python
