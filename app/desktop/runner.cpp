#include "app/desktop/runner.h"

#include <QFile>

#include "app/desktop/command_dialog.h"
#include "app/desktop/interpreters.h"
#include "app/desktop/shell_words.h"

namespace jitscope::desktop {
namespace {

using Purpose = views::Rerun::Purpose;

/// Reading a larger session for a comparison that nobody asked for would disturb the run.
constexpr int64_t mostCallsCompared = 1'000'000;

}  // namespace

Runner::Runner(views::Tuning& tuning, QWidget* window)
    : tuning_(tuning), workspace_(tuning.workspace()), window_(window) {
  connect(&workspace_, &views::Workspace::rerunWanted, this, &Runner::rerun);
  connect(&tuning, &views::Tuning::exported, this, &Runner::showRunCommand);
}

bool Runner::canRunAgain() const { return program_ || (workspace_.scene().recorded && !workspace_.isLive()); }

void Runner::run(const Program& program) {
  carryOut(Purpose::again, program, newSessionPath(program.name()));
}

void Runner::open(const QString& session) {
  abandon();
  program_.reset();
  workspace_.open(session);
  emit changed();
}

void Runner::runAgain() {
  if (workspace_.scene().recorded) {
    tuning_.rerun(Purpose::again, tuning_.variation());
  } else if (program_) {
    run(Program(*program_));
  }
}

void Runner::stop() {
  if (isRunning()) run_->stop();
}

Program Runner::programOfTheSession() const {
  return program_ ? *program_ : Program::of(workspace_.scene().recorded->info);
}

void Runner::showRunCommand(const QString& profile) {
  Program program{.words = {"SCRIPT"}};
  try {
    program = programOfTheSession();
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): the command then has a placeholder.
  }
  // The interpreter of a session from elsewhere is not run unasked, and lending does no harm.
  if (!program_) program.borrowsPackage = !program.interpreter.isEmpty();
  copyingDialog(tr("The profile is written"),
                tr("This command runs the program with it, and records nothing. In the program's own code, "
                   "jitscope.enable(profile=...) does the same."),
                program.runCommand(profile), window_)
      ->show();
}

void Runner::rerun(const views::Rerun& rerun) {
  Program program;
  try {
    program = programOfTheSession();
  } catch (const UserError& reason) {
    emit workspace_.problem(QString::fromUtf8(reason.what()));
    return;
  }
  program.launch = rerun.launch;
  program.verifies = rerun.purpose == Purpose::verify;
  const QString session = newSessionPath(program.name());
  const auto proceed = [=, this, before = workspace_.scene()] {
    carryOut(rerun.purpose, program, session);
    if (rerun.purpose == Purpose::again && before.recorded->calls.size() <= mostCallsCompared) {
      workspace_.other().open(before.path);
    }
  };
  if (program_) {
    proceed();
    return;
  }
  QDialog* dialog = confirmingDialog(
      tr("Run this command?"), tr("The command comes from the session file. Run it only if you trust it."),
      program.shownCommand(session), window_);
  connect(dialog, &QDialog::accepted, this, proceed);
  dialog->open();
}

bool Runner::prepare(Program& program, const std::function<void()>& onceInstalled) {
  if (program.interpreter.isEmpty()) return true;
  InterpreterFit fit;
  try {
    fit = fitOf(program.interpreter);
  } catch (const UserError& reason) {
    emit workspace_.problem(QString::fromUtf8(reason.what()));
    return false;
  }
  program.borrowsPackage = fit.kind == InterpreterFit::Kind::can_borrow;
  if (fit.kind == InterpreterFit::Kind::needs_install) offerInstall(program, fit.version, onceInstalled);
  return fit.kind != InterpreterFit::Kind::needs_install;
}

void Runner::offerInstall(const Program& program, const QString& version,
                          const std::function<void()>& onceInstalled) {
  const QString lack = tr("%1 lacks jitscope, and cannot borrow the window's, which is not for Python %2.")
                           .arg(program.interpreter, version);
  const QStringList arguments = installArguments();
  if (arguments.isEmpty()) {
    emit workspace_.problem(lack + tr(" Install a jitscope wheel for that version there, with pip."));
    return;
  }
  QDialog* dialog = confirmingDialog(
      tr("Install jitscope there?"),
      lack + tr(" This command builds and installs it, which takes some minutes. Then the program starts."),
      joinWords(QStringList{program.interpreter} + arguments), window_);
  connect(dialog, &QDialog::accepted, this, [=, this] {
    abandon();
    state_ = tr("Installing jitscope…");
    follow(new ProgramRun(program.interpreter, arguments, this), "pip", [=, this](bool failed) {
      if (!failed) QMetaObject::invokeMethod(this, onceInstalled, Qt::QueuedConnection);
      return false;
    });
  });
  dialog->open();
}

void Runner::carryOut(Purpose purpose, Program program, const QString& session) {
  if (!prepare(program, [=, this] { carryOut(purpose, program, session); })) return;
  abandon();
  program_ = program;
  program_->verifies = false;
  if (purpose == Purpose::again) {
    workspace_.open(session, true);
    follow(new ProgramRun(program, session, this), program.name(), [this](bool /*failed*/) {
      workspace_.session().stopWaiting();
      return false;
    });
    return;
  }
  workspace_.other().open({});
  if (program.verifies) tuning_.expectVerification(session);
  state_ = program.verifies ? tr("Verifying against plain Python…") : tr("Measuring by a real run…");
  // It is read only once it has ended, so that the window does not disturb its timings.
  follow(new ProgramRun(program, session, this), program.name(), [=, this](bool /*failed*/) {
    const std::optional<views::Verification> verification =
        views::Verification::read(Program::verificationFolder(session));
    if (verification) tuning_.noteVerification(*verification);
    if (!QFile::exists(session) || (program.verifies && !verification)) return false;
    workspace_.other().open(session);
    emit recorded(session);
    emit workspace_.viewWanted(program.verifies ? "tuner" : "compare");
    return verification.has_value();
  });
}

void Runner::follow(ProgramRun* run, const QString& name, const std::function<bool(bool)>& ended) {
  run_ = run;
  connect(run_, &ProgramRun::printed, this, &Runner::printed);
  connect(run_, &ProgramRun::ended, run_, &QObject::deleteLater);
  connect(run_, &ProgramRun::ended, this, [this, ended, name](const QString& how, bool failed) {
    state_ = failed ? QString() : name + " " + how;
    if (!ended(failed) && failed) emit workspace_.problem(name + " " + how);
    emit changed();
  });
  emit started();
  emit changed();
}

void Runner::abandon() {
  state_.clear();
  if (!run_) return;
  // It closes its session in its own time.
  run_->disconnect(this);
  stop();
  run_ = nullptr;
}

}  // namespace jitscope::desktop
