#include <QClipboard>
#include <QPlainTextEdit>

#include "app/desktop/interpreters.h"
#include "app/desktop/output_pane.h"
#include "app/desktop/preferences.h"
#include "tests/app/desktop/window_driver.h"
#include "views/widgets/labels.h"

using namespace jitscope;

namespace {

const QByteArray script = R"(import os
import numpy as np
import only_there

def relax(x):
    for _ in range(40):
        x = x * 0.75 + x[::-1] / 7
    return x + 1

x = np.linspace(0, 1, 50)
for _ in range(3000):
    x = relax(x)
print(os.environ["GREETING"], only_there.twice(x).sum())
)";

QString outputOf(const QString& executable, const QStringList& arguments) {
  QProcess process;
  process.setProcessChannelMode(QProcess::MergedChannels);
  process.start(executable, arguments);
  process.waitForFinished(120'000);
  return QString::fromUtf8(process.readAll()).trimmed();
}

}  // namespace

/// From a script in an environment of the user's own to the command that ships it.
class ShipTest : public QObject, WindowDriver {
  Q_OBJECT

 private slots:
  /// It has NumPy and a module of its own, but no jitscope.
  void initTestCase() {
    qunsetenv("PYTHONPATH");
    QCOMPARE(outputOf(desktop::ownPython(), {"-m", "venv", "--without-pip", folder.filePath(".venv")}), "");
    const QString packages =
        outputOf(python_, {"-c", "import sysconfig; print(sysconfig.get_path('purelib'))"});
    const QString numpy = outputOf(desktop::ownPython(), {"-c", "import numpy; print(numpy.__path__[0])"});
    for (const char* suffix : {"", ".libs"}) {
      QVERIFY(QFile::link(numpy + suffix, packages + "/numpy" + suffix));
    }
    QVERIFY(QFile::exists(write(QDir(folder.path()).relativeFilePath(packages) + "/only_there.py",
                                "def twice(x):\n    return x * 2\n")));
    QVERIFY(outputOf(python_, {"-c", "import jitscope"}).contains("No module named 'jitscope'"));
  }

  void init() { openWindow(); }
  void cleanup() { window.reset(); }

  void thePackagesBesideTheWindowsAreNotLent() {
    const QString built = desktop::packageFolder();
    const QDir packages(folder.filePath("site-packages"));
    QVERIFY(packages.mkpath("numpy") && QFile::link(built, packages.filePath("jitscope")));
    qputenv("JITSCOPE_PACKAGE", QFile::encodeName(packages.filePath("jitscope")));
    const QDir lent(desktop::folderToLend());
    qputenv("JITSCOPE_PACKAGE", QFile::encodeName(built));
    QCOMPARE(lent.entryList(QDir::AllEntries | QDir::NoDotAndDotDot), QStringList{"jitscope"});
    QVERIFY(lent.exists("jitscope/__main__.py"));
  }

  void aScriptIsTunedVerifiedExportedAndRun() {
    start("");
    QVERIFY(cells("functions", "Function").contains("twice"));
    const QString printed = child<desktop::OutputPane>()->toPlainText();
    QVERIFY2(printed.startsWith("good day "), qPrintable(printed));
    QVERIFY(savedTile().startsWith("Saved, est."));

    press("Ctrl+B");
    EVENTUALLY(text("scene_note").startsWith("Not measured"));
    press("Ctrl+R");
    EVENTUALLY(text("verification").contains("The output is the same."));
    EVENTUALLY(!cell("outcome", "The whole run", "Rerun").isEmpty());
    QVERIFY(text("scene_note").startsWith("Verified"));
    QVERIFY(text("problem").isEmpty());
    QCOMPARE(desktop::recentSessions().value(0), window->workspace().other().path());
    press("Ctrl+1");
    EVENTUALLY(savedTile().startsWith("Saved, measured"));
    QVERIFY(!child<QLabel>("saved")->font().italic());

    answerWithFile("Ctrl+E", folder.filePath("my tuned.json"));
    click("copy_command");
    const QString command = QGuiApplication::clipboard()->text();
    QVERIFY2(command.contains(" run --profile ") && command.contains("--include only_there"),
             qPrintable(command));
    QCOMPARE(outputOf("/bin/sh", {"-c", command}), printed);
  }

  void aSettingThatChangesTheOutputIsCaught() {
    start("limit_count=0 precision=float32 relax:mode=graph");
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "No limit");
    QVERIFY(text("limit_count_label").startsWith("•") && !text("adj_coef_label").startsWith("•"));
    QVERIFY(!child<QComboBox>("precision")->isVisible());
    QVERIFY(child<QAbstractButton>("more_settings")->text().endsWith("1 changed"));
    click("more_settings");
    EVENTUALLY(child<QComboBox>("precision")->isVisible());

    press("Ctrl+R");
    EVENTUALLY(text("verification").contains("The output DIFFERS"));
    QVERIFY(text("verification").contains("relax: by "));
    QVERIFY(text("problem").contains("does not print or end as"));
    click("both_outputs");
    for (const char* side : {"python_output", "jitscope_output"}) {
      QVERIFY(child<QPlainTextEdit>(side)->toPlainText().startsWith("good day "));
      QCOMPARE(child<QPlainTextEdit>(side)->extraSelections().size(), 1);
    }
  }

  void anotherPythonIsOfferedTheInstall() {
    const QString other =
        write("python3.99",
              "#!/bin/sh\n[ $1 = -c ] && echo 3.99 .cpython-399.so False || { echo no room; exit 1; }\n");
    QVERIFY(QFile::setPermissions(other, QFile::ReadOwner | QFile::ExeOwner));
    type(child<QComboBox>("interpreter")->lineEdit(), other);
    enter("script", write("main.py", script));
    QVERIFY(child<QDialog>("confirm_run")
                ->findChild<QPlainTextEdit*>()
                ->toPlainText()
                .startsWith(other + " -m pip install /"));
    click("confirm");
    EVENTUALLY(text("problem").contains("pip ended with status 1: no room"));
  }

  void badOptionsAreNamed() {
    type(child<QLineEdit>("script"), write("main.py", script));
    const std::array<std::array<const char*, 3>, 3> faults{
        {{"environment", "GREETING", "NAME=VALUE"},
         {"start_settings", "limit_cuont=3", "did you mean 'limit_count'"},
         {"profile", "absent.json", "cannot open the profile"}}};
    for (const auto& [field, words, complaint] : faults) {
      enter(field, words);
      QVERIFY2(text("complaint").contains(complaint), qPrintable(text("complaint")));
      type(child<QLineEdit>(field), "");
    }
    type(child<QComboBox>("interpreter")->lineEdit(), "/bin/true");
    click("run");
    QVERIFY(text("problem").contains("/bin/true cannot be used: it is no Python 3"));
  }

  void aNameKeepsItsOwnPartWhenItIsCut() {
    const QFontMetrics metrics = window->fontMetrics();
    const QString name = "DecisionTree.grow.<locals>.split, loop at line 160";
    QCOMPARE(views::fittedName(name, metrics, 2000), name);
    QCOMPARE(views::fittedName(name, metrics, metrics.horizontalAdvance("…split:160") + 4), "…split:160");
  }

 private:  // NOLINT(readability-redundant-access-specifiers): QtTest would run these too if they were slots
  void start(const QString& settings) {
    type(child<QLineEdit>("environment"), "GREETING='good day'");
    type(child<QLineEdit>("includes"), "only_there");
    type(child<QLineEdit>("start_settings"), settings);
    enter("script", write("main.py", script));
    EVENTUALLY(text("status").contains("finished · Session complete") && scene().review &&
               window->isSettled());
    QCOMPARE(QString::fromStdString(scene().recorded->info.interpreter), python_);
    EVENTUALLY(!child<desktop::OutputPane>()->toPlainText().isEmpty());
  }

  [[nodiscard]] QString savedTile() const { return child<QLabel>("saved")->accessibleName(); }

  QString python_ = folder.filePath(".venv/bin/python");
};

QTEST_MAIN(ShipTest)
#include "ship_test.moc"
