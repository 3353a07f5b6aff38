#pragma once

#include <QStringList>

/// The Pythons that the window can run a program with.
namespace jitscope::desktop {

/// It lies in the package's folder.
QString workerPath();
/// On the search path, it makes the window's package importable, and nothing else.
QString folderToLend();
/// The interpreter whose environment the worker takes on.
QString ownPython();
/// Those of the active environment and of the script's project, the likeliest first.
QStringList interpretersFor(const QString& script);

struct InterpreterFit {
  enum class Kind : uint8_t { has_package, can_borrow, needs_install };

  Kind kind = Kind::needs_install;
  /// As in "3.12".
  QString version;
};

/// Asks the interpreter. Throws UserError if it is no Python.
InterpreterFit fitOf(const QString& interpreter);
/// The arguments with which a Python installs the package, or none if this machine lacks its source.
QStringList installArguments();

}  // namespace jitscope::desktop
