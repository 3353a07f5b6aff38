#include <QApplication>
#include <QElapsedTimer>
#include <QFile>
#include <QIcon>
#include <QMessageBox>
#include <QTimer>
#include <cstdio>
#include <memory>

#include "app/desktop/main_window.h"
#include "app/desktop/own_variables.h"
#include "app/desktop/preferences.h"
#include "app/desktop/window_options.h"

namespace {

using jitscope::desktop::MainWindow;
using jitscope::desktop::setOwnVariable;
using jitscope::desktop::WindowOptions;
using jitscope::views::SessionFollower;
using jitscope::views::Workspace;

constexpr int errorStatus = 2;

int fail(const QString& message) {
  std::fprintf(stderr, "jitscope: %s\n", qUtf8Printable(message));
  return errorStatus;
}

/// Does it once the session has that much.
void onceTrue(Workspace& workspace, const std::function<bool()>& act) {
  auto* waiter = new QObject(&workspace);
  QObject::connect(&workspace.session(), &SessionFollower::updated, waiter, [waiter, act] {
    if (act()) delete waiter;
  });
}

void setScene(MainWindow& window, const WindowOptions& options) {
  Workspace& workspace = window.workspace();
  if (!options.against.isEmpty()) workspace.other().open(options.against);
  if (!options.view.isEmpty()) emit workspace.viewWanted(options.view);
  onceTrue(workspace, [&] {
    if (!workspace.scene().recorded) return false;
    if (options.range) {
      workspace.setRange(static_cast<double>(options.range->begin_ns),
                         static_cast<double>(options.range->end_ns));
    }
    if (options.playheadNs) workspace.setPlayhead(options.playheadNs);
    window.tuning().set(options.settings);
    return true;
  });
  if (options.function.isEmpty()) return;
  onceTrue(workspace, [&] {
    const jitscope::storage::HistoryPtr history = workspace.scene().recorded;
    if (!history) return false;
    const auto found = std::ranges::find_if(history->functions, [&](const auto& each) {
      return jitscope::scope_covers(options.function.toStdString(), each.stats.module, each.stats.name);
    });
    if (found != history->functions.end()) workspace.select(found->id);
    return found != history->functions.end();
  });
}

void arrangeScreenshot(MainWindow& window, const QString& path) {
  constexpr int patienceMs = 5000;
  /// Long enough for the progress bar to go, and for the last output to show.
  constexpr int quietLooks = 6;
  QElapsedTimer clock;
  clock.start();
  auto* timer = new QTimer(&window);
  // A script sees the status, and not the message in the picture.
  const auto status = std::make_shared<int>(0);
  for (const SessionFollower* follower : {&window.workspace().session(), &window.workspace().other()}) {
    QObject::connect(follower, &SessionFollower::failed, timer,
                     [status](const QString& message) { *status = fail(message); });
  }
  QObject::connect(
      timer, &QTimer::timeout, &window, [&window, timer, path, clock, status, looks = 0]() mutable {
        looks = window.isSettled() ? looks + 1 : 0;
        const bool hasWaited =
            window.isRecording() && clock.hasExpired(window.isIdle() ? patienceMs : 2 * patienceMs);
        if (looks < quietLooks && !hasWaited) return;
        timer->stop();
        QApplication::exit(window.grab().save(path) ? *status : fail("cannot write the picture " + path));
      });
  timer->start(40);
}

int showWindow(const WindowOptions& options) {
  // A picture is the same for everyone.
  const bool isPersonal = options.screenshot.isEmpty();
  jitscope::desktop::applyTheme(options.isDark.value_or(isPersonal && jitscope::desktop::prefersDarkTheme()));
  MainWindow window;
  if (isPersonal) {
    window.rememberLayout();
  } else {
    window.resize(1366, 768);
    arrangeScreenshot(window, options.screenshot);
  }
  if (options.size.isValid()) window.resize(options.size);
  window.show();
  if (options.program) window.runProgram(*options.program);
  if (!options.session.isEmpty()) window.openSession(options.session);
  setScene(window, options);
  return QApplication::exec();
}

}  // namespace

int main(int argc, char** argv) {
  jitscope::desktop::setUpBundledLibraries();
  // Parsed before Qt starts, because Qt aborts when it finds no display.
  QStringList words;
  for (int position = 0; position < argc; ++position) words << QFile::decodeName(argv[position]);
  // The desktop entry passes this, because nobody reads what its programs print.
  const bool isFromDesktop = words.removeOne("--from-desktop");
  int ownArguments = 1;
  WindowOptions options;
  try {
    options = WindowOptions::parse(words);
  } catch (const std::exception& error) {
    const QString message = QString::fromUtf8(error.what());
    if (isFromDesktop) {
      const QApplication application(ownArguments, argv);
      QMessageBox box(QMessageBox::Critical, "jitscope cannot open this file", message);
      box.setTextFormat(Qt::PlainText);
      box.exec();
    }
    return fail(message);
  }
  if (options.wantsHelp) {
    std::puts(WindowOptions::help());
    return 0;
  }
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    if (options.screenshot.isEmpty()) {
      return fail("there is no display; `jitscope record` and `jitscope report` need none");
    }
    setOwnVariable("QT_QPA_PLATFORM", "offscreen");
    // That platform warns of each thing that it lacks.
    setOwnVariable("QT_LOGGING_RULES", "default.warning=false");
  }

  const QApplication application(ownArguments, argv);
  QApplication::setApplicationName("jitscope");
  QApplication::setDesktopFileName("jitscope");
  QApplication::setWindowIcon(
      QIcon::fromTheme("jitscope", QIcon(QApplication::applicationDirPath() + "/jitscope.svg")));
  return showWindow(options);
}
