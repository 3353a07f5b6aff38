#include "app/desktop/interpreters.h"

#include <QCoreApplication>
#include <QCryptographicHash>
#include <QDir>
#include <QProcess>
#include <QStandardPaths>

#include "engine/core/errors.h"

namespace jitscope::desktop {

QString packageFolder() {
  return qEnvironmentVariable("JITSCOPE_PACKAGE", QCoreApplication::applicationDirPath());
}

QString folderToLend() {
  const QDir parent = QDir::cleanPath(packageFolder() + "/..");
  if (parent.entryList(QDir::AllEntries | QDir::NoDotAndDotDot).size() == 1) return parent.path();
  // With pip that is site-packages, whose NumPy would hide the other environment's. So a link stands in.
  const QByteArray digest = QCryptographicHash::hash(packageFolder().toUtf8(), QCryptographicHash::Sha256);
  const QDir lent(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/jitscope/lent/" +
                  digest.toHex().left(12));
  lent.mkpath(".");
  QFile::link(packageFolder(), lent.filePath("jitscope"));
  return lent.path();
}

QString ownPython() {
  // An installed package lies in python/jitscope of an environment of its own.
  const QString installed = QDir::cleanPath(packageFolder() + "/../../bin/python");
  return qEnvironmentVariable("JITSCOPE_PYTHON",
                              QFile::exists(installed) ? installed : JITSCOPE_BUILD_PYTHON);
}

QStringList workerArguments(const QStringList& arguments) {
  // Unbuffered, so that the window shows output as it is printed. The folder stays off the path until
  // jitscope is imported, or a file in it could stand in for a module of the standard library.
  return QStringList{"-u", "-c",
                     "import sys; first = sys.path.pop(0); from jitscope.__main__ import main; "
                     "sys.path.insert(0, first); sys.exit(main())"} +
         arguments;
}

QStringList interpretersFor(const QString& script) {
  QStringList environments{qEnvironmentVariable("VIRTUAL_ENV"), qEnvironmentVariable("CONDA_PREFIX")};
  QDir folder = QFileInfo(script).absoluteDir();
  for (bool hasFolder = !script.isEmpty(); hasFolder; hasFolder = !folder.isRoot() && folder.cdUp()) {
    environments << folder.filePath(".venv") << folder.filePath("venv");
  }
  QStringList interpreters;
  for (const QString& environment : std::as_const(environments)) {
    const QString python = environment + "/bin/python";
    if (!environment.isEmpty() && python != ownPython() && QFileInfo(python).isExecutable()) {
      interpreters << python;
    }
  }
  interpreters.removeDuplicates();
  return interpreters;
}

InterpreterFit fitOf(const QString& interpreter) {
  constexpr int patienceMs = 10'000;
  QProcess probe;
  probe.setStandardInputFile(QProcess::nullDevice());
  probe.start(interpreter, {"-c",
                            "import sys; sys.path[:] = filter(None, sys.path); import importlib.machinery as "
                            "m, importlib.util as u; "
                            "print('%d.%d' % sys.version_info[:2], m.EXTENSION_SUFFIXES[0], "
                            "u.find_spec('jitscope') is not None)"});
  const bool hasEnded = probe.waitForFinished(patienceMs);
  const QStringList words =
      QString::fromUtf8(probe.readAllStandardOutput()).trimmed().section('\n', -1).split(' ');
  if (!hasEnded || probe.exitCode() != 0 || words.size() != 3) {
    const QString why = hasEnded ? QString("it is no Python 3") : probe.errorString();
    throw UserError(QString("The interpreter %1 cannot be used: %2").arg(interpreter, why).toStdString());
  }
  using enum InterpreterFit::Kind;
  if (words[2] == "True") return {has_package, words[0]};
  return {QFile::exists(packageFolder() + "/_engine" + words[1]) ? can_borrow : needs_install, words[0]};
}

QStringList installArguments() {
  // In a checkout, the package is built in build/PRESET/python.
  const QString checkout = QDir::cleanPath(packageFolder() + "/../../../..");
  if (!QFile::exists(checkout + "/pyproject.toml") || !QFile::exists(checkout + "/app/python/jitscope")) {
    return {};
  }
  return {"-m", "pip", "install", checkout};
}

}  // namespace jitscope::desktop
