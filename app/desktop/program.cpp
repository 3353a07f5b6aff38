#include "app/desktop/program.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

#include "app/desktop/shell_words.h"
#include "views/models/presentation.h"

namespace jitscope::desktop {
namespace {

bool hasPackage(const QDir& environment) {
  const QFileInfoList versions = QDir(environment.filePath("lib")).entryInfoList({"python3*"}, QDir::Dirs);
  return std::ranges::any_of(versions, [](const QFileInfo& version) {
    return !QDir(version.filePath() + "/site-packages")
                .entryList({"jitscope", "jitscope.pth", "jitscope-*.dist-info"})
                .isEmpty();
  });
}

}  // namespace

Program Program::of(const storage::SessionInfo& session) {
  Program program{splitWords(views::pathText(session.program)), views::pathText(session.folder),
                  views::pathText(session.interpreter), splitWords(views::pathText(session.includes))};
  const QString first = program.words.value(0);
  if (first.isEmpty() || (first.startsWith('-') && first != "-m")) {
    throw UserError(
        "this session was not recorded from a script or a module, so it cannot be run again from here");
  }
  if (program.interpreter == ownPython() || !QFileInfo(program.interpreter).isExecutable()) {
    program.interpreter.clear();
  }
  return program;
}

QString Program::name() const {
  return words.value(0) == "-m" ? words.value(1) : QFileInfo(words.value(0)).fileName();
}

QStringList Program::recordArguments(const QString& session) const {
  QStringList arguments{"record", "-o", session};
  if (launch.profile) arguments << "--profile" << profilePath(session);
  for (const Assignment& setting : launch.settings) arguments << "--set" << views::textOf(setting.text());
  for (const QString& include : includes) arguments << "--include" << include;
  if (words.value(0) != "-m") arguments << "--";
  return arguments + words;
}

QString Program::shownCommand(const QString& session) const {
  const auto visible = [](const QStringList& parts) {
    QString text;
    for (const char32_t letter : joinWords(parts).toUcs4()) {
      text += QChar::isPrint(letter) ? QString::fromUcs4(&letter, 1)
                                     : QString("\\u{%1}").arg(uint{letter}, 0, 16);
    }
    return text;
  };
  return visible({"cd", QDir(folder).absolutePath()}) + "\n" +
         visible(QStringList{interpreter.isEmpty() ? ownPython() : interpreter, "-m", "jitscope"} +
                 recordArguments(session));
}

bool isScript(const QString& path) {
  if (path.endsWith(".py")) return true;
  QFile file(path);
  const QByteArray firstLine =
      QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) ? file.readLine(200) : QByteArray();
  return firstLine.startsWith("#!") && firstLine.contains("python");
}

QString workerPath() {
  return qEnvironmentVariable("JITSCOPE_WORKER", QCoreApplication::applicationDirPath() + "/jitscope-worker");
}

QString ownPython() {
  // An installed package lies in python/jitscope of an environment of its own.
  const QString installed = QDir::cleanPath(QFileInfo(workerPath()).path() + "/../../bin/python");
  return qEnvironmentVariable("JITSCOPE_PYTHON",
                              QFile::exists(installed) ? installed : JITSCOPE_BUILD_PYTHON);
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
    if (!environment.isEmpty() && python != ownPython() && QFileInfo(python).isExecutable() &&
        hasPackage(environment)) {
      interpreters << python;
    }
  }
  interpreters.removeDuplicates();
  return interpreters;
}

QString newSessionPath(const QString& name) {
  const QDir folder(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) +
                    "/jitscope/sessions");
  folder.mkpath(".");
  const QString time = QDateTime::currentDateTime().toString("yyyyMMdd-HHmmss-zzz");
  return folder.filePath(QFileInfo(name).completeBaseName().left(40) + "-" + time + ".jitscope");
}

}  // namespace jitscope::desktop
