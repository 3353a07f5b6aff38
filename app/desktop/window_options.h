#pragma once

#include <QSize>
#include <optional>

#include "app/desktop/program.h"
#include "storage/read/call_index.h"

namespace jitscope::desktop {

/// The command line of `jitscope gui`.
struct WindowOptions {
  bool wantsHelp = false;
  /// At most one of these two is set.
  std::optional<Program> program;
  QString session;
  QString against;
  QString view;
  QString function;
  std::optional<int64_t> playheadNs;
  std::optional<storage::Interval> range;
  /// For a session. A script has them in its launch.
  std::vector<Assignment> settings;
  std::optional<bool> isDark;
  QSize size;
  QString screenshot;

  static const char* help();
  /// It needs no display. Throws UserError.
  static WindowOptions parse(const QStringList& words);
};

}  // namespace jitscope::desktop
