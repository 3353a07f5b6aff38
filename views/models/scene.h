#pragma once

#include <QString>
#include <memory>
#include <optional>
#include <string>

#include "storage/analysis/review.h"
#include "storage/read/history.h"

namespace jitscope::views {

/// What something on the screen stands for. Any part may be missing.
struct Target {
  FunctionId function = 0;
  EntryId entry = 0;
  std::string file;
  int64_t line = 0;
  /// When it happened.
  std::optional<storage::Interval> when;
};

/// What the views show at one instant. A copy may go to any thread.
struct Scene {
  QString path;
  /// Null until a session is open.
  storage::HistoryPtr recorded;
  /// The recorded history, or a predicted one.
  storage::HistoryPtr history;
  /// Of `history`. Null until it has been made.
  std::shared_ptr<const storage::Review> review;
  FunctionId function = 0;
  /// 0 unless one was chosen.
  EntryId entry = 0;
  /// The stretch of time on the screen.
  storage::Interval view{0, 1};
  std::optional<int64_t> playheadNs;
  /// The stretch that counts: all of the run unless people have zoomed, and none of it after the playhead.
  storage::Interval when;

  /// The time whose state is shown.
  [[nodiscard]] int64_t momentNs() const { return std::min(when.end_ns, storage::never_ns - 1); }
  [[nodiscard]] const storage::FunctionHistory* selected() const {
    return history ? history->function(function) : nullptr;
  }
  /// The chosen entry, or else the function's latest at that time. Null if it had none.
  [[nodiscard]] const storage::EntryLife* shownEntry() const;
};

/// The line of the first thing that differed when it was made, if any did.
Target targetOf(const storage::EntryLife& entry);
/// A sampled line, with its function if that was recorded.
Target targetOf(const storage::History& history, const StackFrame& line);

}  // namespace jitscope::views
