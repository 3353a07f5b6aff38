#pragma once

#include <QString>
#include <optional>

namespace jitscope::views {

/// What `jitscope verify` measured.
struct Verification {
  /// It holds what both sides printed.
  QString folder;
  /// As the command printed it.
  QString text;
  /// Medians of whole runs, with the start and the end of the interpreter.
  double pythonNs = 0;
  double jitscopeNs = 0;
  /// Of the run that left the session.
  double lastJitscopeNs = 0;
  bool differs = false;
  /// Plain Python ran the program to its end, so that its time can be set against a recording's.
  bool isWhole = false;

  /// Nothing if the command did not finish.
  static std::optional<Verification> read(const QString& folder);
};

}  // namespace jitscope::views
