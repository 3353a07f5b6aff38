#include "app/desktop/runner.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFile>
#include <QPlainTextEdit>
#include <QPushButton>

#include "views/widgets/labels.h"

namespace jitscope::desktop {
namespace {

using Purpose = views::Rerun::Purpose;

/// Reading a larger session for a comparison that nobody asked for would disturb the run.
constexpr int64_t mostCallsCompared = 1'000'000;

QDialog* commandDialog(const QString& command, QWidget* parent) {
  auto* dialog = new QDialog(parent);
  dialog->setObjectName("confirm_run");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(Runner::tr("Run this command?"));
  auto* text = new QPlainTextEdit(command);
  text->setAccessibleName(Runner::tr("The command"));
  text->setReadOnly(true);
  text->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton(Runner::tr("&Run"), QDialogButtonBox::AcceptRole)->setObjectName("confirm");
  QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(dialog);
  column->addWidget(
      views::plainLabel(Runner::tr("The command comes from the session file. Run it only if you trust it.")));
  column->addWidget(text);
  column->addWidget(buttons);
  buttons->button(QDialogButtonBox::Cancel)->setDefault(true);
  buttons->button(QDialogButtonBox::Cancel)->setFocus();
  dialog->resize(720, 260);
  return dialog;
}

}  // namespace

Runner::Runner(views::Tuning& tuning, QWidget* window)
    : tuning_(tuning), workspace_(tuning.workspace()), window_(window) {
  connect(&workspace_, &views::Workspace::rerunWanted, this, &Runner::rerun);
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

void Runner::rerun(const views::Rerun& rerun) {
  Program program;
  try {
    program = program_ ? *program_ : Program::of(workspace_.scene().recorded->info);
  } catch (const UserError& reason) {
    emit workspace_.problem(QString::fromUtf8(reason.what()));
    return;
  }
  program.launch = rerun.launch;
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
  QDialog* dialog = commandDialog(program.shownCommand(session), window_);
  connect(dialog, &QDialog::accepted, this, proceed);
  dialog->open();
}

void Runner::carryOut(Purpose purpose, const Program& program, const QString& session) {
  abandon();
  program_ = program;
  if (purpose == Purpose::again) {
    workspace_.open(session, true);
    launch(program, session, [this] { workspace_.session().stopWaiting(); });
    return;
  }
  workspace_.other().open({});
  if (purpose == Purpose::verify) tuning_.noteVerification(session);
  state_ = purpose == Purpose::verify ? tr("Verifying by a real run…") : tr("Measuring by a real run…");
  // It is read only once it has ended, so that the window does not disturb its timings.
  launch(program, session, [=, this] {
    if (!QFile::exists(session)) return;
    workspace_.other().open(session);
    if (purpose == Purpose::measure) emit workspace_.viewWanted("compare");
  });
}

void Runner::launch(const Program& program, const QString& session, const std::function<void()>& ended) {
  run_ = new ProgramRun(program, session, this);
  connect(run_, &ProgramRun::printed, this, &Runner::printed);
  connect(run_, &ProgramRun::ended, run_, &QObject::deleteLater);
  connect(run_, &ProgramRun::ended, this,
          [this, ended, name = program.name()](const QString& how, bool failed) {
            state_ = failed ? QString() : name + " " + how;
            if (failed) emit workspace_.problem(name + " " + how);
            ended();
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
