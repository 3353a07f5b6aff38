#include <QApplication>
#include <QCommandLineParser>
#include <QFileInfo>
#include <QTimer>
#include <cstdio>

#include "app/desktop/main_window.h"
#include "storage/session_file.h"

namespace {

using jitscope::UserError;
using jitscope::desktop::MainWindow;

constexpr int errorStatus = 2;
constexpr int longestWaitForScreenshotMs = 5000;
constexpr int repaintMs = 300;

int fail(const QString& message) {
  std::fprintf(stderr, "jitscope: %s\n", qUtf8Printable(message));
  return errorStatus;
}

void checkTarget(const QString& path) {
  if (!jitscope::desktop::isScript(path)) {
    jitscope::storage::open_session(QFile::encodeName(path).toStdString());
  } else if (!QFileInfo::exists(path)) {
    throw UserError("cannot open the script " + path.toStdString() + ": No such file or directory");
  }
}

void arrangeScreenshot(MainWindow& window, const QString& path) {
  const auto save = [&window, path] {
    QApplication::exit(window.grab().save(path) ? 0 : fail("cannot write the picture " + path));
  };
  QTimer::singleShot(longestWaitForScreenshotMs, &window, save);
  QObject::connect(&window, &MainWindow::settled, &window,
                   [&window, save] { QTimer::singleShot(repaintMs, &window, save); });
}

int showWindow(const QCommandLineParser& parser) {
  MainWindow window;
  if (parser.isSet("view") && !window.focusView(parser.value("view"))) {
    return fail("there is no view '" + parser.value("view") + "'; the views are summary and timings");
  }
  if (parser.isSet("screenshot")) arrangeScreenshot(window, parser.value("screenshot"));
  window.show();
  const QStringList words = parser.positionalArguments();
  if (!words.isEmpty() && jitscope::desktop::isScript(words[0])) {
    window.runScript({words[0], words.mid(1)});
  } else if (!words.isEmpty()) {
    window.openSession(words[0]);
  }
  return QApplication::exec();
}

}  // namespace

int main(int argc, char** argv) {
  // Parsed before Qt starts, because Qt aborts when it finds no display.
  QStringList words;
  for (int position = 0; position < argc; ++position) words << QFile::decodeName(argv[position]);
  QCommandLineParser parser;
  parser.addOptions(
      {QCommandLineOption(QStringList{"h", "help"}), {"view", "", "NAME"}, {"screenshot", "", "FILE"}});
  if (!parser.parse(words)) {
    return fail(parser.errorText() + " A script's own options go after --. See `jitscope gui --help`.");
  }
  if (parser.isSet("help")) {
    std::puts(
        "Usage: jitscope gui [SCRIPT | SESSION] [--view NAME] [--screenshot OUT.png] [-- SCRIPT_ARGS...]\n\n"
        "  --view NAME           Give the room to one view: summary or timings\n"
        "  --screenshot OUT.png  Save a picture when the program ends, or after 5 s, and exit");
    return 0;
  }
  try {
    if (!parser.positionalArguments().isEmpty()) checkTarget(parser.positionalArguments()[0]);
  } catch (const std::exception& error) {
    return fail(error.what());
  }
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    if (!parser.isSet("screenshot")) {
      return fail("there is no display; `jitscope record` and `jitscope report` need none");
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
  }

  int ownArguments = 1;
  const QApplication application(ownArguments, argv);
  QApplication::setApplicationName("jitscope");
  return showWindow(parser);
}
