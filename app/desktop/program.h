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
  /// If empty, the worker's.
  QString interpreter;
  QStringList includes;
  replay::Variation launch;
  /// As NAME=VALUE, on top of the window's own.
  QStringList environment;
  /// The interpreter lacks the package, and is lent the window's.
  bool borrowsPackage = false;
  /// It also runs under plain Python, and the two are compared.
  bool verifies = false;

  /// The one that made a session, as far as this machine has its parts. Throws UserError if it is unknown.
  static Program of(const storage::SessionInfo& session);

  [[nodiscard]] QString name() const;
  /// What follows `jitscope`. With a profile, it expects that at `profilePath(session)`.
  [[nodiscard]] QStringList recordArguments(const QString& session) const;
  /// For people to check, with nothing hidden in it.
  [[nodiscard]] QString shownCommand(const QString& session) const;
  /// For a shell: the program with the engine and that profile, and with no recording.
  [[nodiscard]] QString runCommand(const QString& profile) const;
  /// `environment`, and what lends the package.
  [[nodiscard]] QStringList addedVariables() const;
  static QString profilePath(const QString& session) { return session + ".profile"; }
  static QString verificationFolder(const QString& session) { return session + ".verify"; }

 private:
  [[nodiscard]] QStringList programWords() const;
  [[nodiscard]] QString commandFor(const QStringList& arguments) const;
};

/// A Python file, by its suffix or its first line. Anything else is taken for a session.
bool isScript(const QString& path);

/// A fresh file name in the user's data folder.
QString newSessionPath(const QString& name);

}  // namespace jitscope::desktop
