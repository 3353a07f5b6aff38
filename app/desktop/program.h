#pragma once

#include <QStringList>

#include "engine/replay/variation.h"
#include "storage/format/session_file.h"

namespace jitscope::desktop {

/// All that it takes to record a run.
struct Program {
  /// The script, or `-m` and a module, and then the arguments.
  QStringList words;
  /// If empty, the window's own.
  QString folder;
  /// A Python that has the package. If empty, the worker's.
  QString interpreter;
  QStringList includes;
  replay::Variation launch;

  /// The one that made a session, as far as this machine has its parts. Throws UserError if it is unknown.
  static Program of(const storage::SessionInfo& session);

  [[nodiscard]] QString name() const;
  /// What follows `jitscope`. With a profile, it expects that at `profilePath(session)`.
  [[nodiscard]] QStringList recordArguments(const QString& session) const;
  /// For people to check, with nothing hidden in it.
  [[nodiscard]] QString shownCommand(const QString& session) const;
  static QString profilePath(const QString& session) { return session + ".profile"; }
};

/// A Python file, by its suffix or its first line. Anything else is taken for a session.
bool isScript(const QString& path);

/// It lies in the package's folder.
QString workerPath();
/// The interpreter whose environment the worker takes on.
QString ownPython();
/// Those of the active environment and of the script's project that have the package, the likeliest first.
QStringList interpretersFor(const QString& script);

/// A fresh file name in the user's data folder.
QString newSessionPath(const QString& name);

}  // namespace jitscope::desktop
