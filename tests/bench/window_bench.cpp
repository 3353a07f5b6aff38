// Times the real window on a large recording, and on a fast live program. docs/performance.md has the method.

#include <QApplication>
#include <QDockWidget>
#include <QElapsedTimer>
#include <QTemporaryDir>
#include <QTest>
#include <QThread>
#include <cstdio>

#include "app/desktop/main_window.h"
#include "app/desktop/preferences.h"
#include "app/desktop/view_docks.h"
#include "views/widgets/table.h"

using namespace jitscope;
using desktop::MainWindow;

namespace {

/// Its arguments are the number of calls, and the most to make in a second.
QByteArray thousandFunctions() {
  QByteArray text = "import sys, time\nimport numpy as np\n";
  for (int number = 0; number < 1000; ++number) {
    text += QString("def f%1(x):\n    return x[0] + %1\n").arg(number).toUtf8();
  }
  return text + R"(
functions, x, start = [globals()[f"f{number}"] for number in range(1000)], np.ones(4), time.monotonic()
for done in range(0, int(sys.argv[1]), 1000):
    time.sleep(max(0, start + done / int(sys.argv[2]) - time.monotonic()))
    for function in functions:
        function(x)
)";
}

/// Milliseconds until it holds.
double waitUntil(const std::function<bool()>& condition) {
  QElapsedTimer clock;
  clock.start();
  QTimer waker;
  waker.start(5);
  QCoreApplication::processEvents();
  while (!condition()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

QByteArray spreadOf(std::vector<double> times) {
  std::ranges::sort(times);
  return QString::asprintf("%.0f, %.0f, %.0f", times[times.size() / 2], times[times.size() * 95 / 100],
                           times.back())
      .toUtf8();
}

void reportMemory() {
  QFile status("/proc/self/status");
  if (status.open(QIODevice::ReadOnly)) {
    std::printf(
        "Peak memory: %d MB\n",
        QString(status.readAll()).section("VmHWM:", 1).section("kB", 0, 0).toInt() * 1024 / 1'000'000);
  }
}

/// In to a thousandth of the run, along it, and out again.
void moveRange(views::Workspace& workspace, int frame) {
  const double width =
      static_cast<double>(workspace.durationNs()) * std::pow(1e-3, std::min({frame, 90 - frame, 30}) / 30.0);
  const double middle =
      static_cast<double>(workspace.durationNs()) / 2 + std::clamp(frame - 30, 0, 30) * width / 10;
  workspace.setRange(middle - width / 2, middle + width / 2);
}

void timeRecording(MainWindow& window, const QString& session) {
  const auto* functions = window.findChild<views::Table*>("functions");
  QElapsedTimer clock;
  clock.start();
  window.openSession(session);
  waitUntil([&] { return functions->isVisible() && functions->model()->rowCount() > 0; });
  window.repaint();
  const qint64 firstMs = clock.elapsed();
  waitUntil([&] { return window.isIdle(); });
  const storage::History& history = *window.workspace().scene().recorded;
  std::printf("%ld calls of %zu functions: first picture %lld ms, all read %lld ms\n", history.calls.size(),
              history.functions.size(), firstMs, clock.elapsed());
  std::puts("| View | A frame, ms (median, 95%, most) | Until its figures follow, ms |");
  for (const QString& view : desktop::ViewDocks::viewNames()) {
    if (view == "compare") window.workspace().other().open(session);
    emit window.workspace().viewWanted(view);
    waitUntil([&] { return window.isIdle(); });
    std::vector<double> frames;
    std::vector<double> delays;
    for (int frame = 1; frame <= 90; ++frame) {
      clock.start();
      moveRange(window.workspace(), frame);
      QCoreApplication::processEvents();
      frames.push_back(static_cast<double>(clock.nsecsElapsed()) / 1e6);
      delays.push_back(frames.back() + waitUntil([&] { return window.isIdle(); }));
    }
    std::printf("| %s | %s | %s |\n", qPrintable(view), spreadOf(frames).data(), spreadOf(delays).data());
  }
  reportMemory();
}

/// Another thread makes the input, so that the time for which it waits in the queue counts.
std::vector<double> timeInput(MainWindow& window) {
  std::vector<double> delays;
  const std::unique_ptr<QThread> user(QThread::create([&] {
    for (int press = 0; press < 100; ++press) {
      QThread::msleep(23);
      QElapsedTimer clock;
      clock.start();
      QMetaObject::invokeMethod(
          &window,
          [&] {
            QTest::keyClick(window.windowHandle(), press % 2 == 0 ? Qt::Key_W : Qt::Key_S);
            window.repaint();
          },
          Qt::BlockingQueuedConnection);
      delays.push_back(static_cast<double>(clock.nsecsElapsed()) / 1e6);
    }
  }));
  user->start();
  waitUntil([&] { return user->isFinished(); });
  return delays;
}

void timeLiveProgram(MainWindow& window, const desktop::Program& program) {
  window.runProgram(program);
  const views::Scene& scene = window.workspace().scene();
  waitUntil([&] { return scene.recorded && scene.recorded->calls.size() > 500'000; });
  std::puts("| View | Live, a key until the window is redrawn, ms (median, 95%, most) |");
  for (const QString& view : desktop::ViewDocks::viewNames()) {
    emit window.workspace().viewWanted(view);
    std::printf("| %s | %s |\n", qPrintable(view), spreadOf(timeInput(window)).data());
  }
  std::printf("The program made %.0f calls a second, and %ld events were dropped\n",
              static_cast<double>(scene.recorded->calls.size()) /
                  static_cast<double>(scene.recorded->info.duration_ns) * 1e9,
              scene.recorded->info.dropped);
  reportMemory();
}

}  // namespace

int main(int argc, char** argv) {
  const QTemporaryDir folder;
  qputenv("XDG_DATA_HOME", QFile::encodeName(folder.path()));
  qputenv("XDG_CONFIG_HOME", QFile::encodeName(folder.path()));
  qputenv("JITSCOPE_PACKAGE", JITSCOPE_BUILT_PACKAGE);
  // `auto` would let such short functions go, and record few of their calls.
  qputenv("JITSCOPE_MODE", "eager");
  const QApplication application(argc, argv);
  QFile script(folder.filePath("thousand.py"));
  if (!script.open(QIODevice::WriteOnly) || script.write(thousandFunctions()) < 0 || !script.flush()) {
    return 1;
  }
  const QString session = folder.filePath("large.jitscope");
  const desktop::ProgramRun recording({{script.fileName(), "10000000", "1000000"}}, session);
  waitUntil([&] { return !recording.isRunning(); });

  desktop::applyTheme(false);
  MainWindow window;
  window.resize(1920, 1080);
  window.show();
  if (!QTest::qWaitForWindowExposed(&window) || !QFile::exists(session)) return 1;
  timeRecording(window, session);
  timeLiveProgram(window, {{script.fileName(), "1000000000", "500000"}});
}
