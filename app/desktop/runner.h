#pragma once

#include <QPointer>

#include "app/desktop/program_run.h"
#include "views/models/tuning.h"

namespace jitscope::desktop {

/// Runs one program at a time for the workspace: into the open session, or beside it.
class Runner : public QObject {
  Q_OBJECT

 public:
  /// It asks its questions over `window`.
  Runner(views::Tuning& tuning, QWidget* window);

  /// These stop what is running.
  void run(const Program& program);
  void open(const QString& session);
  /// With the settings as they now stand.
  void runAgain();
  void stop();

  [[nodiscard]] bool isRunning() const { return run_ && run_->isRunning(); }
  [[nodiscard]] bool canRunAgain() const;
  /// Empty unless the open session's program was run from here, or agreed to.
  [[nodiscard]] QString programName() const { return program_ ? program_->name() : QString(); }
  /// What is running or how it ended, for the status line.
  [[nodiscard]] const QString& state() const { return state_; }

 signals:
  void started();
  /// A run beside the open session has left one of its own.
  void recorded(const QString& session);
  void printed(const QString& text);
  void changed();

 private:
  void rerun(const views::Rerun& rerun);
  /// Throws UserError if it is unknown.
  [[nodiscard]] Program programOfTheSession() const;
  /// Lends the package where that is needed. Otherwise it says why it cannot run, or offers the install.
  bool prepare(Program& program, const std::function<void()>& onceInstalled);
  void offerInstall(const Program& program, const QString& version,
                    const std::function<void()>& onceInstalled);
  void showRunCommand(const QString& profile);
  void carryOut(views::Rerun::Purpose purpose, Program program, const QString& session);
  /// `ended` runs however it ends, and gives whether it has dealt with a failure.
  void follow(ProgramRun* run, const QString& name, const std::function<bool(bool failed)>& ended);
  void abandon();

  views::Tuning& tuning_;
  views::Workspace& workspace_;
  QWidget* window_;
  std::optional<Program> program_;
  QPointer<ProgramRun> run_;
  QString state_;
};

}  // namespace jitscope::desktop
