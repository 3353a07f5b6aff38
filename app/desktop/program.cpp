#include "app/desktop/program.h"

#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

#include "app/desktop/interpreters.h"
#include "app/desktop/shell_words.h"
#include "views/models/presentation.h"

namespace jitscope::desktop {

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

QStringList Program::programWords() const {
  QStringList arguments;
  for (const QString& include : includes) arguments << "--include" << include;
  if (words.value(0).startsWith('-') && words[0] != "-m") arguments << "--";
  return arguments + words;
}

QStringList Program::recordArguments(const QString& session) const {
  QStringList arguments{verifies ? "verify" : "record", "-o", session};
  if (verifies) arguments << "--runs" << "2" << "--keep" << verificationFolder(session);
  if (launch.profile) arguments << "--profile" << profilePath(session);
  for (const Assignment& setting : launch.settings) arguments << "--set" << views::textOf(setting.text());
  return arguments + programWords();
}

QStringList Program::addedVariables() const {
  if (!borrowsPackage) return environment;
  const QString prefix = "PYTHONPATH=";
  QStringList variables;
  QString path = qEnvironmentVariable("PYTHONPATH");
  for (const QString& variable : environment) {
    if (variable.startsWith(prefix)) {
      path = variable.mid(prefix.size());
    } else {
      variables << variable;
    }
  }
  return variables << prefix + path + (path.isEmpty() ? "" : ":") + folderToLend();
}

QString Program::commandFor(const QStringList& arguments) const {
  QString variables;
  for (const QString& each : addedVariables()) {
    variables += each.section('=', 0, 0) + "=" + joinWords({each.section('=', 1)}) + " ";
  }
  return joinWords({"cd", QDir(folder).absolutePath()}) + " && " + variables +
         joinWords(QStringList{interpreter.isEmpty() ? ownPython() : interpreter, "-m", "jitscope"} +
                   arguments);
}

QString Program::shownCommand(const QString& session) const {
  QString text;
  for (const char32_t letter : commandFor(recordArguments(session)).toUcs4()) {
    text +=
        QChar::isPrint(letter) ? QString::fromUcs4(&letter, 1) : QString("\\u{%1}").arg(uint{letter}, 0, 16);
  }
  return text;
}

QString Program::runCommand(const QString& profile) const {
  return commandFor(QStringList{"run", "--profile", profile} + programWords());
}

bool isScript(const QString& path) {
  if (path.endsWith(".py")) return true;
  QFile file(path);
  const QByteArray firstLine =
      QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) ? file.readLine(200) : QByteArray();
  return firstLine.startsWith("#!") && firstLine.contains("python");
}

QString newSessionPath(const QString& name) {
  const QDir folder(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) +
                    "/jitscope/sessions");
  folder.mkpath(".");
  const QString time = QDateTime::currentDateTime().toString("yyyyMMdd-HHmmss-zzz");
  return folder.filePath(QFileInfo(name).completeBaseName().left(40) + "-" + time + ".jitscope");
}

}  // namespace jitscope::desktop
