#include "app/desktop/program_run.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <QFile>
#include <csignal>
#include <cstring>

#include "app/desktop/interpreters.h"
#include "app/desktop/own_variables.h"
#include "storage/profile/profile_file.h"

namespace jitscope::desktop {
namespace {

constexpr int graceMs = 1500;
constexpr qsizetype rememberedOutput = 4000;

/// The last line of a traceback names the cause, but our notices may follow it.
QString causeIn(const QString& output) {
  QStringList lines = output.trimmed().split('\n');
  const QString last = lines.last();
  lines.removeIf([](const QString& line) { return line.isEmpty() || line.startsWith("jitscope: "); });
  return lines.isEmpty() ? last : lines.last();
}

}  // namespace

ProgramRun::ProgramRun(const Program& program, const QString& session, QObject* parent) : QObject(parent) {
  if (program.launch.profile) {
    profile_ = Program::profilePath(session);
    // If this fails, `record` says that it cannot read the profile.
    if (QFile file(profile_); file.open(QIODevice::WriteOnly)) {
      file.write(storage::format_profile(*program.launch.profile).c_str());
    }
  }
  process_.setWorkingDirectory(program.folder);
  QProcessEnvironment environment = environmentForPrograms();
  for (const QString& each : program.addedVariables()) {
    environment.insert(each.section('=', 0, 0), each.section('=', 1));
  }
  process_.setProcessEnvironment(environment);
  start(program.interpreter.isEmpty() ? ownPython() : program.interpreter,
        workerArguments(program.recordArguments(session)));
}

ProgramRun::ProgramRun(const QString& executable, const QStringList& arguments, QObject* parent)
    : QObject(parent) {
  start(executable, arguments);
}

void ProgramRun::start(const QString& executable, const QStringList& arguments) {
  process_.setProcessChannelMode(QProcess::MergedChannels);
  process_.setStandardInputFile(QProcess::nullDevice());
  process_.setChildProcessModifier([] {
    // A group of its own, so that stopping reaches its children; and it must not outlive a crashed window.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A shell ignores SIGINT in background jobs, and Python would keep it ignored.
    std::signal(SIGINT, SIG_DFL);
  });
  killTimer_.setSingleShot(true);
  connect(&killTimer_, &QTimer::timeout, this, [this] { signalGroup(SIGKILL); });
  connect(&process_, &QProcess::finished, this, &ProgramRun::onFinished);
  connect(&process_, &QProcess::readyRead, this, [this] {
    const QString text = decoder_(process_.readAll());
    lastOutput_ = (lastOutput_ + text.right(rememberedOutput)).right(rememberedOutput);
    emit printed(text);
  });
  // Queued, because it can come before anyone has connected to `ended`.
  connect(
      &process_, &QProcess::errorOccurred, this,
      [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
          emit ended(tr("could not start: %1: %2").arg(process_.program(), process_.errorString()), true);
        }
      },
      Qt::QueuedConnection);
  process_.start(executable, arguments);
}

ProgramRun::~ProgramRun() {
  process_.disconnect(this);
  if (!profile_.isEmpty()) QFile::remove(profile_);
  signalGroup(SIGINT);
  if (!isRunning() || process_.waitForFinished(graceMs)) return;
  signalGroup(SIGKILL);
  process_.waitForFinished(graceMs);
}

void ProgramRun::stop() {
  signalGroup(std::exchange(wasStopped_, true) ? SIGKILL : SIGINT);
  killTimer_.start(graceMs);
}

void ProgramRun::signalGroup(int signal) {
  const auto leader = static_cast<pid_t>(process_.processId());
  if (leader > 0) kill(-leader, signal);
}

void ProgramRun::onFinished(int status, QProcess::ExitStatus exit) {
  killTimer_.stop();
  if (wasStopped_) {
    emit ended(tr("was stopped"), false);
  } else if (exit == QProcess::CrashExit) {
    emit ended(tr("crashed: %1").arg(strsignal(status)), true);
  } else if (status != 0) {
    const QString cause = causeIn(lastOutput_);
    emit ended(tr("ended with status %1").arg(status) + (cause.isEmpty() ? QString() : ": " + cause), true);
  } else {
    emit ended(tr("finished"), false);
  }
}

}  // namespace jitscope::desktop
