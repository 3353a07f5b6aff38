#include <QSlider>
#include <QTreeWidget>

#include "app/desktop/output_pane.h"
#include "storage/profile/profile_file.h"
#include "tests/app/desktop/window_driver.h"
#include "views/models/presentation.h"
#include "views/widgets/chart.h"

using namespace jitscope;

namespace {

const QByteArray prelude = R"(
import ctypes, signal, sys, time
import numpy as np

def wave(x):
    return np.sin(x) * np.cos(x) + np.exp(-x * x)

def warm_up():
    for _ in range(30):
        wave(np.ones(1000))
    time.sleep(1)
    print("ready", sys.executable, sys.argv[1:])
)";

const QByteArray threeSizes = R"(
while True:
    for size in (3000, 4000, 5000):
        wave(np.ones(size))
    time.sleep(0.002)
)";

const QByteArray inTwoChildren = R"(
import multiprocessing, os

def serve():
    while not os.path.exists(os.path.join(os.path.dirname(__file__), "stop")):
        wave(np.ones(3000))
        time.sleep(0.002)

if __name__ == "__main__":
    for method in ("fork", "spawn"):
        multiprocessing.get_context(method).Process(target=serve).start()
)";

const QByteArray tenRanks = R"(
from pathlib import Path

while True:
    for rank in range(1, 11):
        wave(np.ones((2,) * rank))
    time.sleep(0.01)
    while Path(__file__).with_name("pause").exists():
        Path(__file__).with_name("paused").touch()
        time.sleep(0.01)
)";

}  // namespace

/// Programs that are started from the window, and tuned while they run.
class LiveTest : public QObject, WindowDriver {
  Q_OBJECT

 private slots:
  void init() { openWindow(); }
  void cleanup() {
    window.reset();
    qputenv("LD_LIBRARY_PATH", libraryPath_);
    qunsetenv("DOUBLE_CUDA_DEVICES");
  }

  void aThrashingCacheIsFoundMendedExportedAndReplayed() {
    run(tenRanks);
    EVENTUALLY(child<QComboBox>("mode")->isEnabled());
    choose("mode", "graph");
    EVENTUALLY(child<QLabel>("finding") != nullptr && text("finding").contains("evicted"));
    QVERIFY(text("finding").startsWith("wave ("));
    press("Ctrl+5");
    EVENTUALLY(cells("entries", "State").filter("limit_count").size() >= 5);

    // A call that is under way keeps the old limit, and could evict once more.
    const QString pause = write("pause", "");
    EVENTUALLY(QFile::exists(pause + "d"));
    enter("limit_count", "10");
    EVENTUALLY_EQUAL(recorded("SELECT count(*) FROM settings WHERE name = 'limit_count'"), 1);
    QVERIFY(QFile::remove(pause));
    EVENTUALLY_EQUAL(recorded("SELECT entries FROM functions"), 10);
    const int64_t evictions = recorded("SELECT count(*) FROM evictions");
    const int64_t calls = recorded("SELECT calls FROM functions");
    EVENTUALLY(recorded("SELECT calls FROM functions") > calls + 300);
    QCOMPARE(recorded("SELECT count(*) FROM evictions"), evictions);
    press("Ctrl+7");
    EVENTUALLY_EQUAL(cell("outcome", "entries held", "After"), "10");
    QCOMPARE(cell("outcome", "evictions", "After"), "0");
    QVERIFY(cell("outcome", "evictions", "Before").toInt() > 0);

    const QString profile = folder.filePath("tuned.json");
    answerWithFile("Ctrl+E", profile);
    QVERIFY(std::ranges::count(storage::read_profile(profile.toStdString(), views::decodeJsonText).settings,
                               Assignment{"limit_count", "10"}) == 1);
    press("Shift+F5");
    EVENTUALLY(text("status").contains("was stopped · Session complete"));

    const QString session = scene().path;
    openWindow();
    auto* recent = child<QTreeWidget>("recent");
    QTest::keyClick(recent, Qt::Key_Return);
    EVENTUALLY_EQUAL(text("evictions"), QString::number(evictions));
    QCOMPARE(scene().path, session);
    press("F8");
    EVENTUALLY_EQUAL(text("evictions"), "0");
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "8");
    // Nine misses and an eviction, which may share the last one's instant.
    for (int step = 0; step < 9; ++step) click("step");
    EVENTUALLY(window->isIdle());
    QVERIFY(text("evictions").toInt() >= 1 && text("evictions").toInt() <= 2);
    choose("speed", "100×");
    click("play");
    EVENTUALLY(!scene().playheadNs);
    EVENTUALLY_EQUAL(text("evictions"), QString::number(evictions));
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "10");
  }

  void movingAdjCoefChangesTheVerdictAndCarriesToTheNextRun() {
    run(threeSizes);
    EVENTUALLY_EQUAL(recorded("SELECT count(DISTINCT entry_id) FROM verdicts"), 3);
    EVENTUALLY(child<QSlider>("adj_coef")->isEnabled());
    // The ends of the slider are factors of 100 and 0.1, which no noise in the timings can outweigh.
    for (const auto& [key, verdict] : {std::pair(Qt::Key_End, "eager"), std::pair(Qt::Key_Home, "graph"),
                                       std::pair(Qt::Key_End, "eager")}) {
      QTest::keyClick(child<QSlider>("adj_coef"), key);
      const std::string side = verdict;
      EVENTUALLY_EQUAL(recorded("SELECT count(*) FROM (SELECT side, max(rowid) FROM verdicts GROUP BY "
                                "entry_id) WHERE side = '" +
                                side + "'"),
                       3);
      EVENTUALLY_EQUAL(cell("functions", "wave", "Verdict"), QString::fromStdString(side));
    }
    QVERIFY(recorded("SELECT count(*) FROM verdicts WHERE side = 'eager' AND adj_coef = 99") >= 3);
    QVERIFY(recorded("SELECT count(*) FROM verdicts WHERE side = 'graph' AND adj_coef = -0.9") >= 3);

    const QString first = scene().path;
    press("F5");
    QVERIFY(scene().path != first);
    EVENTUALLY_EQUAL(recorded("SELECT value FROM settings WHERE name = 'adj_coef'"), 99);
    EVENTUALLY(storage::SessionReader(first.toStdString()).info().complete);
    QCOMPARE(window->workspace().other().path(), first);
  }

  void aLimitForOneFunctionEvictsAndCanBeUndone() {
    run(threeSizes);
    EVENTUALLY_EQUAL(cell("functions", "wave", "Compiles"), "3");
    QCOMPARE(cell("functions", "wave", "Evictions"), "0");
    choose("scope", "wave only");
    enter("limit_count", "1");
    EVENTUALLY(recorded("SELECT count(*) FROM evictions WHERE reason = 'limit_count'") >= 2);
    QCOMPARE(recorded("SELECT entries FROM functions"), 1);
    QCOMPARE(recorded("SELECT count(*) FROM settings WHERE function = '__main__.wave'"), 1);

    enter("limit_count", "many");
    QVERIFY(text("limit_count_note").contains("many"));
    press("Ctrl+1");
    press("Ctrl+Z");
    EVENTUALLY_EQUAL(
        recorded("SELECT value FROM settings WHERE function = '__main__.wave' ORDER BY rowid DESC"), 8);
  }

  void entriesArePinnedAndEvicted() {
    run(threeSizes);
    press("Ctrl+5");
    EVENTUALLY_EQUAL(cells("entries", "State"), QStringList(3, "held"));
    clickRow("entries", 0);
    EVENTUALLY(child<QAbstractButton>("pin")->isEnabled());
    click("pin");
    EVENTUALLY_EQUAL(cells("entries", "State").value(0), "pinned");
    clickRow("entries", 1);
    EVENTUALLY_EQUAL(child<QAbstractButton>("pin")->text(), "Pin");
    // Read first, since an evicted entry moves down.
    const int chosen = cells("entries", "Entry").value(1).toInt();
    click("evict");
    EVENTUALLY_EQUAL(recorded("SELECT entry_id FROM evictions"), chosen);
  }

  void childProcessesAreShownAndTunedWithTheirParent() {
    run(inTwoChildren);
    EVENTUALLY(text("status").contains("3 processes"));
    press("Ctrl+1");
    EVENTUALLY_EQUAL(cells("functions", "Function").count("wave"), 1);
    clickRow("functions", static_cast<int>(cells("functions", "Function").indexOf("wave")));
    press("Ctrl+5");
    EVENTUALLY_EQUAL(cells("entries", "State"), QStringList(2, "held"));
    for (const int row : {0, 1}) clickRow("entries", row);
    EVENTUALLY(child<QAbstractButton>("pin")->isEnabled());
    click("pin");
    EVENTUALLY_EQUAL(cells("entries", "State"), QStringList({"held", "pinned"}));
    choose("mode", "eager");
    EVENTUALLY_EQUAL(scene().selected()->stats.reason, "mode is eager");

    QVERIFY(QFile::exists(write("stop", "")));
    EVENTUALLY(text("status").contains("Session complete") && scene().history->info.numbering == 0);
    QCOMPARE(QString::fromStdString(scene().selected()->stats.name), "wave");
    QCOMPARE(recorded("SELECT count(*) FROM commands WHERE name = 'pin'"), 1);
    QCOMPARE(scene().history->calls.size(), recorded("SELECT sum(calls) FROM functions"));
    QCOMPARE(scene().history->threads.size(), 2);
  }

  void aSessionThatAnotherProcessRecordsIsLive() {
    const QString session = folder.filePath("other.jitscope");
    const desktop::ProgramRun other({{write("other.py", prelude + threeSizes)}}, session);
    EVENTUALLY(QFile::exists(session));
    answerWithFile("Ctrl+O", session);
    EVENTUALLY(text("scene_note").startsWith("Live"));
    choose("mode", "eager");
    EVENTUALLY_EQUAL(recorded("SELECT count(*) FROM settings WHERE value = 'eager' AND origin = 'live'"), 1);
  }

  void aFailingScriptLeavesItsRecording_data() {
    QTest::addColumn<QByteArray>("ending");
    QTest::addColumn<QString>("problem");
    QTest::addColumn<QString>("state");
    QTest::newRow("raises") << QByteArray("raise KeyError('<b>lost')") << "KeyError: '<b>lost'"
                            << "Session complete";
    QTest::newRow("raises before a notice")
        << QByteArray("raise SystemExit('lost\\njitscope: a notice')") << "status 1: lost"
        << "Session complete";
    QTest::newRow("crashes") << QByteArray("ctypes.string_at(0)") << "crashed: Segmentation fault"
                             << "Session incomplete";
  }

  void aFailingScriptLeavesItsRecording() {
    QFETCH(QByteArray, ending);
    QFETCH(QString, problem);
    QFETCH(QString, state);
    run("warm_up()\n" + ending);
    EVENTUALLY(text("problem").contains(problem));
    EVENTUALLY(text("status").contains(state));
    EVENTUALLY_EQUAL(cell("functions", "wave", "Calls"), "30");
  }

  void aHungScriptCanBeStopped() {
    type(child<QLineEdit>("arguments"), "--name 'two words'");
    run("signal.signal(signal.SIGINT, signal.SIG_IGN)\nwarm_up()\nwhile True: pass");
    EVENTUALLY(child<desktop::OutputPane>()->toPlainText().contains("['--name', 'two words']"));
    QVERIFY(child<desktop::OutputPane>()->toPlainText().startsWith("ready /"));
    click("stop");
    EVENTUALLY(text("status").contains("was stopped · Session incomplete"));
    EVENTUALLY_EQUAL(cell("functions", "wave", "Calls"), "30");
  }

  void theDeviceIsSwitchedAndCompared() {
    useDoubles(2);
    run(threeSizes);
    EVENTUALLY(recorded("SELECT count(*) FROM verdicts WHERE device = 'cpu'") >= 3);
    EVENTUALLY(child<QComboBox>("device")->isEnabled());
    choose("device", "cuda");
    EVENTUALLY(recorded("SELECT total(launches) FROM device_work WHERE device = 'cuda'") > 0);
    EVENTUALLY(cell("functions", "wave", "Verdict").endsWith(" on cuda"));

    press("Ctrl+D");
    EVENTUALLY_EQUAL(cell("local_devices", "cuda:1", "State"), "available");
    EVENTUALLY_EQUAL(cells("session_devices", "Device"), QStringList({"cpu", "cuda"}));
    QVERIFY(cell("session_devices", "cuda", "Libraries").contains("NVRTC", Qt::CaseInsensitive));
    EVENTUALLY(cells("device_uses", "Device").contains("cuda"));
    EVENTUALLY(cells("device_uses", "Transfer").last() != cells("device_uses", "Transfer").first());
    press("Ctrl+7");
    EVENTUALLY(cell("outcome", "Calls on cuda", "After").toInt() > 0);
    QCOMPARE(cell("outcome", "Calls on cuda", "Before"), "0");

    press("Ctrl+2");
    EVENTUALLY(child<views::Chart>("distribution")->plot().title.endsWith("on cuda"));
    QVERIFY(text("timings_verdict").contains("on cuda; graph"));
    choose("timings_device", "cpu");
    EVENTUALLY(child<views::Chart>("distribution")->plot().title.endsWith("on cpu"));
    QVERIFY(child<views::Chart>("by_size")->plot().series.back().name.endsWith("on cuda"));
  }

  void aMissingDeviceIsRefusedAndTheProgramGoesOn() {
    useDoubles(0);
    run(threeSizes);
    EVENTUALLY(child<QComboBox>("device")->isEnabled());
    QTest::keyClick(child<QComboBox>("device"), Qt::Key_Down);
    EVENTUALLY(text("problem").contains("refused the change: the device cuda is not available"));
    EVENTUALLY_EQUAL(child<QComboBox>("device")->currentText(), "cpu");
    const int64_t calls = recorded("SELECT calls FROM functions");
    EVENTUALLY(recorded("SELECT calls FROM functions") > calls + 30);
    press("Ctrl+D");
    EVENTUALLY_EQUAL(cell("session_devices", "cuda", "State"), "missing");
    QVERIFY(text("problem").endsWith(cell("session_devices", "cuda", "Libraries")));
  }

  void badInputIsNamed() {
    enter("script", folder.filePath("absent.py"));
    QVERIFY(text("complaint").contains("no file " + folder.filePath("absent.py")));
    type(child<QLineEdit>("arguments"), "'open");
    run("def broken(:");
    QVERIFY(text("complaint").contains("quote"));
    enter("arguments", "");
    EVENTUALLY(text("problem").contains("SyntaxError"));
    EVENTUALLY(child<QWidget>("summary_dock")
                   ->findChild<QLabel*>("advice")
                   ->text()
                   .startsWith("Nothing was recorded"));
    answerWithFile("Ctrl+O", folder.filePath("my script.py"));
    EVENTUALLY(text("problem").contains("is not a jitscope session"));
    QVERIFY(child<QLineEdit>("script")->isVisible());
  }

 private:  // NOLINT(readability-redundant-access-specifiers): QtTest would run these too if they were slots
  void run(const QByteArray& ending) {
    type(child<QLineEdit>("script"), write("my script.py", prelude + ending + "\n"));
    click("run");
  }

  /// Only the programs that the window starts find them. Its own search path was fixed when it began.
  static void useDoubles(int devices) {
    QVERIFY(qEnvironmentVariableIsSet("JITSCOPE_TEST_DOUBLES"));
    qputenv("LD_LIBRARY_PATH", qgetenv("JITSCOPE_TEST_DOUBLES"));
    qputenv("DOUBLE_CUDA_DEVICES", QByteArray::number(devices));
  }

  QByteArray libraryPath_ = qgetenv("LD_LIBRARY_PATH");
};

QTEST_MAIN(LiveTest)
#include "live_test.moc"
