#include "app/desktop/main_window.h"

#include <QCoreApplication>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMenuBar>
#include <QMimeData>
#include <QSplitter>
#include <QStatusBar>
#include <QStyle>
#include <QToolBar>
#include <QVBoxLayout>

#include "app/desktop/output_pane.h"
#include "views/models/presentation.h"
#include "views/widgets/function_details.h"
#include "views/widgets/function_table.h"
#include "views/widgets/timing_plot.h"
#include "views/widgets/tuning_panel.h"

namespace jitscope::desktop {
namespace {

QString describeSession(const views::SessionSnapshot& snapshot) {
  const storage::SessionInfo& info = snapshot.info;
  int64_t calls = 0;
  for (const storage::FunctionRow& function : snapshot.functions) calls += function.stats.calls;
  QStringList parts{MainWindow::tr("Session %1").arg(QString::fromStdString(info.state())),
                    views::nanosecondsText(info.duration_ns),
                    MainWindow::tr("%1 calls").arg(views::countText(calls))};
  if (snapshot.functions.empty()) {
    parts.back() = MainWindow::tr("no function that works on arrays has been called");
  }
  if (!info.outcome.empty()) parts << QString::fromStdString(info.outcome);
  if (info.dropped > 0) parts << MainWindow::tr("%1 events dropped").arg(views::countText(info.dropped));
  return parts.join(" · ");
}

QLabel* plainLabel(const char* name) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  return label;
}

}  // namespace

bool isScript(const QString& path) {
  if (path.endsWith(".py")) return true;
  QFile file(path);
  const QByteArray firstLine =
      QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) ? file.readLine(200) : QByteArray();
  return firstLine.startsWith("#!") && firstLine.contains("python");
}

MainWindow::MainWindow()
    : splitter_(new QSplitter(Qt::Vertical)),
      table_(new views::FunctionTable),
      plot_(new views::TimingPlot),
      tuning_(new views::TuningPanel),
      details_(new views::FunctionDetails),
      output_(new OutputPane),
      problem_(plainLabel("problem")),
      status_(plainLabel("status")),
      file_(plainLabel("file")) {
  setWindowTitle("jitscope");
  setAcceptDrops(true);
  resize(1360, 820);
  buildActions();
  buildViews();
  status_->setText(tr("Profile a script, open a session, or try the example."));

  connect(&follower_, &views::SessionFollower::updated, this, &MainWindow::present);
  connect(&follower_, &views::SessionFollower::sendFailed, this, &MainWindow::showProblem);
  connect(&follower_, &views::SessionFollower::readFailed, this, [this](const QString& message) {
    showProblem(message);
    emit settled();
  });
  connect(table_, &views::FunctionTable::functionSelected, &follower_, &views::SessionFollower::select);
  connect(tuning_, &views::TuningPanel::assigned, this, [this](const Assignment& assignment) {
    follower_.send(assignment);
    if (!assignment.function.empty()) return;
    const QString key = QString::fromStdString(assignment.name) + "=";
    program_.settings.removeIf([&](const QString& setting) { return setting.startsWith(key); });
    program_.settings << key + QString::fromStdString(assignment.value);
  });
}

MainWindow::~MainWindow() = default;

void MainWindow::buildActions() {
  QMenu* menu = menuBar()->addMenu(tr("&File"));
  QToolBar* toolBar = addToolBar(tr("Toolbar"));
  toolBar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolBar->setIconSize({16, 16});
  toolBar->setMovable(false);
  const auto add = [&](const QString& text, QStyle::StandardPixmap icon, const char* keys, const auto& act) {
    QAction* action = menu->addAction(style()->standardIcon(icon), text, QKeySequence(keys), this, act);
    toolBar->addAction(action);
    return action;
  };
  add(tr("&Profile a script…"), QStyle::SP_MediaPlay, "Ctrl+N", &MainWindow::chooseScript);
  add(tr("&Open a session…"), QStyle::SP_DialogOpenButton, "Ctrl+O", &MainWindow::chooseSession);
  add(tr("Try the &example"), QStyle::SP_FileIcon, "",
      [this] { runScript({QCoreApplication::applicationDirPath() + "/examples/ripples.py"}); });
  menu->addSeparator();
  toolBar->addSeparator();
  runAgain_ = add(tr("&Run again"), QStyle::SP_BrowserReload, "F5", [this] { runScript(Program(program_)); });
  runAgain_->setObjectName("run_again");
  runAgain_->setToolTip(tr("Run the script again, with the values that were set for all functions"));
  runAgain_->setEnabled(false);
  stop_ = add(tr("&Stop"), QStyle::SP_MediaStop, "Shift+F5", [this] { run_->stop(); });
  stop_->setObjectName("stop");
  stop_->setEnabled(false);
  menu->addSeparator();
  menu->addAction(tr("&Quit"), QKeySequence("Ctrl+Q"), this, &QWidget::close);
}

void MainWindow::buildViews() {
  problem_->setWordWrap(true);
  problem_->setStyleSheet("background: #fbe3e1; color: #7a1610; padding: 8px;");
  problem_->hide();
  splitter_->addWidget(table_);
  splitter_->addWidget(plot_);
  splitter_->setSizes({220, 400});
  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->addWidget(problem_);
  layout->addWidget(splitter_, 1);

  QMenu* menu = menuBar()->addMenu(tr("&View"));
  const auto dock = [&](const QString& title, QWidget* view, Qt::DockWidgetArea area) {
    auto* frame = new QDockWidget(title, this);
    frame->setWidget(view);
    addDockWidget(area, frame);
    menu->addAction(frame->toggleViewAction());
    return frame;
  };
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  QDockWidget* tuning = dock(tr("Tuning"), tuning_, Qt::RightDockWidgetArea);
  QDockWidget* details = dock(tr("Entries"), details_, Qt::RightDockWidgetArea);
  outputDock_ = dock(tr("Output"), output_, Qt::BottomDockWidgetArea);
  resizeDocks({tuning, details, outputDock_}, {220, 520, 110}, Qt::Vertical);
  resizeDocks({tuning}, {300}, Qt::Horizontal);

  // A long message must not widen the window.
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  statusBar()->addWidget(status_, 1);
  statusBar()->addPermanentWidget(file_);
}

bool MainWindow::focusView(const QString& name) {
  if (name != "summary" && name != "timings") return false;
  splitter_->setSizes(name == "summary" ? QList{400, 220} : QList{120, 500});
  return true;
}

void MainWindow::chooseScript() {
  const QString script = QFileDialog::getOpenFileName(this, tr("Profile a script"), program_.script,
                                                      tr("Python scripts (*.py);;All files (*)"));
  if (!script.isEmpty()) runScript({script});
}

void MainWindow::chooseSession() {
  const QString folder = QFileInfo(newSessionPath("")).path();
  const QString session = QFileDialog::getOpenFileName(this, tr("Open a session"), folder,
                                                       tr("Sessions (*.jitscope);;All files (*)"));
  if (!session.isEmpty()) openSession(session);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->urls().value(0).isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const QString path = event->mimeData()->urls().value(0).toLocalFile();
  if (isScript(path)) {
    runScript({path});
  } else {
    openSession(path);
  }
}

void MainWindow::startOver(const QString& subject) {
  run_.reset();
  ending_.clear();
  setWindowTitle(QFileInfo(subject).fileName() + " – jitscope");
  problem_->hide();
  status_->clear();
  file_->clear();
  output_->reset();
  table_->clear();
  plot_->present({});
  tuning_->present({});
  details_->present({});
}

void MainWindow::runScript(const Program& program) {
  startOver(program.script);
  program_ = program;
  const QString session = newSessionPath(program.script);
  run_ = std::make_unique<ProgramRun>(program, session);
  connect(run_.get(), &ProgramRun::printed, output_, &OutputPane::add);
  connect(run_.get(), &ProgramRun::ended, this, &MainWindow::onRunEnded);
  follower_.open(session, true);
  status_->setText(tr("Starting…"));
  outputDock_->show();
  runAgain_->setEnabled(true);
  stop_->setEnabled(true);
}

void MainWindow::openSession(const QString& path) {
  startOver(path);
  follower_.open(path, false);
  outputDock_->hide();
  runAgain_->setEnabled(false);
  stop_->setEnabled(false);
}

void MainWindow::present(const views::SessionSnapshot& snapshot) {
  table_->present(snapshot.functions);
  plot_->present(snapshot);
  tuning_->present(snapshot);
  details_->present(snapshot);
  status_->setText((ending_.isEmpty() ? QString() : ending_ + " · ") + describeSession(snapshot));
  file_->setText(QFileInfo(sessionPath()).fileName());
  file_->setToolTip(sessionPath());

  const bool hasDetail = snapshot.selected != 0 || snapshot.functions.empty();
  if (hasDetail && !snapshot.info.live && !(run_ && run_->isRunning())) emit settled();
}

void MainWindow::onRunEnded(const QString& how, bool failed) {
  const QString sentence = QFileInfo(program_.script).fileName() + " " + how;
  ending_ = failed ? QString() : sentence;
  status_->setText(sentence);
  if (failed) showProblem(sentence);
  stop_->setEnabled(false);
  follower_.stopWaiting();
  if (sessionPath().isEmpty()) emit settled();
}

void MainWindow::showProblem(const QString& message) {
  problem_->setText(message);
  problem_->show();
}

}  // namespace jitscope::desktop
