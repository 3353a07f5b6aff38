#pragma once

#include <QStringList>

/// The Pythons that the window can run a program with.
namespace jitscope::desktop {

/// That of the Python package `jitscope`.
QString packageFolder();
/// On the search path, it makes the window's package importable, and nothing else.
QString folderToLend();
/// The interpreter of the environment that the window was installed in.
QString ownPython();
/// What makes a Python the window's worker, which runs `jitscope` on these arguments.
QStringList workerArguments(const QStringList& arguments);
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
