#include "app/desktop/main_window.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>

#include "app/desktop/output_pane.h"
#include "app/desktop/preferences.h"
#include "app/desktop/scene_bar.h"
#include "app/desktop/start_page.h"
#include "app/desktop/view_docks.h"
#include "views/models/presentation.h"
#include "views/pages/compare_page.h"
#include "views/pages/replay_bar.h"
#include "views/widgets/busy_bar.h"
#include "views/widgets/labels.h"

namespace jitscope::desktop {
namespace {

QStringList describeSession(const storage::History& history) {
  const storage::SessionInfo& info = history.info;
  int64_t calls = 0;
  for (const storage::FunctionRow& function : history.functions) calls += function.stats.calls;
  QStringList parts{MainWindow::tr("Session %1").arg(views::textOf(info.state())),
                    views::durationText(info.duration_ns), views::counted(calls, "call")};
  constexpr int64_t longSilenceNs = 3'000'000'000;
  if (const int64_t silenceNs = info.duration_ns - history.calls.last_end_ns();
      info.live && !history.is_partial && silenceNs > longSilenceNs) {
    parts << MainWindow::tr("no call has returned for %1").arg(views::durationText(silenceNs));
  }
  if (info.is_out_of_sight) parts << MainWindow::tr("only its host can tell whether it has ended");
  if (history.is_partial) {
    parts << MainWindow::tr("%1 of them read").arg(views::countText(history.calls.size()));
  }
  if (info.processes.size() > 1) parts << MainWindow::tr("%1 processes").arg(info.processes.size());
  if (info.folded_calls > 0) {
    parts << MainWindow::tr("the first %1 were folded, and no view shows them")
                 .arg(views::countText(info.folded_calls));
  }
  if (!info.outcome.empty()) parts << views::textOf(info.outcome);
  if (info.dropped > 0) {
    parts << MainWindow::tr("%1 dropped, so counts are short").arg(views::counted(info.dropped, "event"));
  }
  return parts;
}

}  // namespace

MainWindow::MainWindow()
    : pages_(new QStackedWidget),
      start_(new StartPage),
      replayBar_(new views::ReplayBar(workspace_)),
      output_(new OutputPane),
      problem_(views::plainLabel({}, "problem")),
      status_(new views::ElidedLabel("status")) {
  setWindowTitle("jitscope");
  setAcceptDrops(true);
  resize(QSize(1600, 960).boundedTo(screen()->availableSize()));
  buildFileMenu();
  buildRunMenu();
  docks_ = new ViewDocks(tuning_, buildTuneMenu(), output_);
  menuBar()->addMenu(tr("Re&play"))->addActions(replayBar_->commands());
  buildViewMenu();
  buildHelpMenu();
  sceneBar_ = new SceneBar(tuning_, {command("new"), command("open"), command("run_again"), command("stop")},
                           command("whole_run"));
  addToolBar(sceneBar_);
  addToolBar(Qt::BottomToolBarArea, replayBar_);
  setContextMenuPolicy(Qt::NoContextMenu);
  pages_->addWidget(start_);
  pages_->addWidget(docks_);
  setCentralWidget(views::beneath(views::rowOf({buildProblemStrip()}), pages_));
  statusBar()->addWidget(status_, 1);
  statusBar()->addPermanentWidget(new views::BusyBar(this));
  statusBar()->findChild<views::BusyBar*>()->hide();

  connect(start_, &StartPage::runWanted, this, [this](const Program& program) {
    if (mayStopProgram()) runProgram(program);
  });
  connect(start_, &StartPage::sessionWanted, this, &MainWindow::requestSession);
  connect(findChild<views::ComparePage*>(), &views::ComparePage::otherWanted, command("compare_with"),
          &QAction::trigger);
  connect(&runner_, &Runner::printed, output_, &OutputPane::add);
  connect(&runner_, &Runner::started, this, [this] {
    output_->reset();
    showViews(runner_.programName());
    docks_->showOutput();
  });
  connect(&runner_, &Runner::recorded, this, [this](const QString& session) {
    if (remembersLayout_) noteRecentSession(session);
  });
  connect(&runner_, &Runner::changed, this, &MainWindow::follow);
  connect(&workspace_, &views::Workspace::changed, this, &MainWindow::follow);
  connect(&workspace_, &views::Workspace::problem, this, &MainWindow::showProblem);
  connect(&workspace_, &views::Workspace::viewWanted, this, [this](const QString& name) {
    if (!workspace_.scene().path.isEmpty() || name == "devices") showViews({});
  });
  connect(&tuning_, &views::Tuning::changed, this, &MainWindow::follow);
  connect(&tuning_, &views::Tuning::said, this, &MainWindow::say);
  connect(replayBar_, &views::ReplayBar::said, this, &MainWindow::say);
  showStart();
}

MainWindow::~MainWindow() {
  // They refer to the members, which would go first.
  tuning_.undoStack().disconnect();
  delete centralWidget();
  delete sceneBar_;
  delete replayBar_;
}

QWidget* MainWindow::buildProblemStrip() {
  auto* strip = new QFrame;
  QPalette colours;
  colours.setColor(QPalette::Window, QColor(0xfbe3e1));
  colours.setColor(QPalette::WindowText, QColor(0x7a1610));
  strip->setPalette(colours);
  strip->setAutoFillBackground(true);
  problem_->setWordWrap(true);
  problem_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  problem_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  QPushButton* dismiss = views::namedButton(tr("Dismiss"), "dismiss");
  connect(dismiss, &QPushButton::clicked, strip, &QWidget::hide);
  auto* row = new QHBoxLayout(strip);
  row->setContentsMargins(8, 4, 8, 4);
  row->addWidget(problem_, 1);
  row->addWidget(dismiss);
  strip->hide();
  return strip;
}

void MainWindow::rememberLayout() {
  remembersLayout_ = true;
  restoreGeometry(preferences().value("geometry").toByteArray());
  docks_->restoreLayout();
}

void MainWindow::runProgram(const Program& program) { runner_.run(program); }

void MainWindow::openSession(const QString& path) {
  showViews(QFileInfo(path).fileName());
  output_->reset();
  docks_->dock("output")->hide();
  runner_.open(path);
}

bool MainWindow::isIdle() const { return views::Job::oldestBusy() == nullptr && !docks_->isBehind(); }

QString MainWindow::chooseSession(const QString& title) {
  const QString folder = QFileInfo(recentSessions().value(0, "./")).absolutePath();
  return QFileDialog::getOpenFileName(this, title, folder, tr("Sessions (*.jitscope);;All files (*)"));
}

bool MainWindow::mayStopProgram() {
  if (!runner_.isRunning()) return true;
  QMessageBox question(
      QMessageBox::Question, "jitscope",
      tr("%1 is still running. Stop it? What it has recorded is kept.").arg(runner_.programName()),
      QMessageBox::Yes | QMessageBox::Cancel, this);
  question.setTextFormat(Qt::PlainText);
  return question.exec() == QMessageBox::Yes;
}

void MainWindow::requestSession(const QString& path) {
  const QString chosen = path.isEmpty() ? chooseSession(tr("Open a session")) : path;
  if (chosen.isEmpty()) return;
  if (chosen == workspace_.scene().path && runner_.isRunning()) {
    showViews({});
  } else if (mayStopProgram()) {
    openSession(chosen);
  }
}

void MainWindow::showStart() {
  pages_->setCurrentWidget(start_);
  replayBar_->hide();
  sceneBar_->hide();
  start_->setFocus();
  follow();
}

void MainWindow::showViews(const QString& subject) {
  if (!subject.isEmpty()) {
    setWindowTitle(subject + " – jitscope");
    problem_->parentWidget()->hide();
  }
  pages_->setCurrentWidget(docks_);
  replayBar_->show();
  sceneBar_->show();
}

void MainWindow::showProblem(const QString& message) {
  constexpr qsizetype longestProblem = 600;
  problem_->setText(message.left(longestProblem));
  problem_->parentWidget()->show();
  // Nothing could be read, so the views have nothing to say.
  if (!workspace_.scene().recorded && runner_.programName().isEmpty()) showStart();
}

void MainWindow::say(const QString& news) {
  constexpr int readingTimeMs = 12'000;
  statusBar()->showMessage(news, readingTimeMs);
}

void MainWindow::follow() {
  const views::Scene& scene = workspace_.scene();
  const bool isOpen = scene.recorded != nullptr;
  const bool isReplayable = isOpen && !workspace_.isLive();
  QStringList parts =
      isOpen ? describeSession(*scene.recorded) << QFileInfo(scene.path).fileName() : QStringList();
  if (!runner_.state().isEmpty()) parts.prepend(runner_.state());
  if (parts.isEmpty() && runner_.isRunning()) parts << tr("Starting…");
  status_->present(parts.join(" · "));
  if (isOpen && remembersLayout_ && std::exchange(noted_, scene.path) != scene.path) {
    noteRecentSession(scene.path);
  }

  for (const char* name : {"load_profile", "export_profile", "compare_with"}) {
    command(name)->setEnabled(isOpen);
  }
  command("run_again")->setEnabled(runner_.canRunAgain());
  command("stop")->setEnabled(runner_.isRunning());
  command("find_best")->setEnabled(isReplayable);
  command("verify")->setEnabled(isReplayable && !runner_.isRunning());
  command("reset")->setEnabled(tuning_.isVaried());
  command("whole_run")->setEnabled(workspace_.isZoomed());
  command("whole_run")
      ->setIconText(workspace_.isZoomed()
                        ? tr("%1 of %2")
                              .arg(views::durationText(scene.view.end_ns - scene.view.begin_ns),
                                   views::durationText(workspace_.durationNs()))
                        : tr("Whole run"));
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->setAccepted(mayStopProgram());
  if (!event->isAccepted() || !remembersLayout_) return;
  preferences().setValue("geometry", saveGeometry());
  docks_->saveLayout();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->urls().value(0).isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const QString path = event->mimeData()->urls().value(0).toLocalFile();
  const QWidget* compare = docks_->dock("compare")->widget();
  const bool isOnCompare =
      workspace_.scene().recorded && compare->isAncestorOf(childAt(event->position().toPoint()));
  // Later, because a question here would hold up the program that the file comes from.
  QTimer::singleShot(0, this, [=, this] {
    if (isScript(path)) {
      showStart();
      start_->offerScript(path);
    } else if (path.endsWith(".json") && workspace_.scene().recorded) {
      tuning_.loadProfile(path);
    } else if (isOnCompare) {
      workspace_.other().open(path);
    } else {
      requestSession(path);
    }
  });
}

}  // namespace jitscope::desktop
