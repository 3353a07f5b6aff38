#pragma once

#include <QProcess>
#include <QStringDecoder>
#include <QStringList>
#include <QTimer>

#include "app/desktop/program.h"

namespace jitscope::desktop {

/// One run of a script in a child process, which may raise, crash or hang without harm to the window.
class ProgramRun : public QObject {
  Q_OBJECT

 public:
  ProgramRun(const Program& program, const QString& session, QObject* parent = nullptr);
  /// Any other command, such as an installer.
  ProgramRun(const QString& executable, const QStringList& arguments, QObject* parent);
  /// Stops the program if it still runs, and waits a moment for it to close its session.
  ~ProgramRun() override;

  [[nodiscard]] bool isRunning() const { return process_.state() != QProcess::NotRunning; }
  /// Interrupts it as Ctrl-C would, and kills it if that does not help.
  void stop();

 signals:
  void printed(const QString& text);
  /// `how` continues a sentence that starts with the script's name.
  void ended(const QString& how, bool failed);

 private:
  void start(const QString& executable, const QStringList& arguments);
  void signalGroup(int signal);
  void onFinished(int status, QProcess::ExitStatus exit);

  QProcess process_;
  QStringDecoder decoder_{QStringDecoder::Utf8};
  QTimer killTimer_;
  QString lastOutput_;
  QString profile_;
  bool wasStopped_ = false;
};

}  // namespace jitscope::desktop
