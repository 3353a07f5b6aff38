#include "tests/app/desktop/window_driver.h"
#include "views/widgets/breakdown_bar.h"
#include "views/widgets/chart.h"
#include "views/widgets/code_view.h"
#include "views/widgets/flame_graph.h"

using namespace jitscope;
using views::CodeView;
using views::FlameGraph;

namespace {

/// It calls no recorded function, so the views have nothing but samples.
const QByteArray sleeper = R"(import sys, threading, time
import numpy as np

def nap(seconds):
    time.sleep(seconds)

kept = np.empty(8 << 20)
nap(float(sys.argv[1]))
threading.Event().wait(0.3)
loader = threading.Thread(target=nap, args=(0.1,), name="loader")
loader.start()
loader.join()
)";

/// Its function runs eagerly, and as a graph, each for long.
const QByteArray bothSides = R"(import time, numpy as np, jitscope

def work(x):
    return np.arctan(x) * 2

x = np.ones(500_000)
for mode in ("eager", "graph"):
    jitscope.configure(mode=mode)
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        work(x)
)";

}  // namespace

/// The views that show samples.
class ProfileViewsTest : public QObject, WindowDriver {
  Q_OBJECT

  static void record(const QStringList& words, const QString& session) {
    const desktop::ProgramRun run({.words = words}, session);
    EVENTUALLY(!run.isRunning());
  }

  void open(const QString& session) {
    window->openSession(session);
    EVENTUALLY(scene().review && window->isSettled());
  }

  [[nodiscard]] FlameGraph* flame() const { return child<FlameGraph>("flame"); }
  [[nodiscard]] CodeView* source() const { return child<CodeView>("source"); }
  [[nodiscard]] bool has(const std::vector<std::string>& path) const {
    return flame()->flame().nodes[flame()->flame().find(path)].depth == path.size();
  }

  QTemporaryDir sessions_;
  QString session_ = sessions_.filePath("sleeper.jitscope");
  QString shorter_ = sessions_.filePath("shorter.jitscope");

 private slots:
  void initTestCase() {
    const QString script = write("sleeper.py", sleeper);
    record({script, "1.5"}, session_);
    record({script, "0.1"}, shorter_);
  }

  void init() {
    openWindow();
    open(session_);
  }

  void cleanup() { window.reset(); }

  void theSummaryOfAProgramWithoutFunctionsHasItsLines() {
    QCOMPARE(child<views::BreakdownBar>()->times().largest(), TimeKind::waiting);
    QCOMPARE(cells("hot_lines", "Code")[0], "time.sleep(seconds)");
    QCOMPARE(cells("hot_lines", "Mostly")[0], "waiting in time.sleep");
    clickRow("hot_lines", 0, true);
    EVENTUALLY(source()->isVisible() && source()->currentLine() == 5);
    QVERIFY(!source()->margins().at(5).texts[0].isEmpty());
    // The line that called it has that time only with its calls.
    QVERIFY(!source()->margins().at(8).texts.value(1).isEmpty());
  }

  void theViewsFollowThePlayhead() {
    window->workspace().setPlayhead(scene().recorded->info.duration_ns / 4);
    EVENTUALLY_EQUAL(child<views::BreakdownBar>()->times().total(), *scene().playheadNs);
    press("Ctrl+G");
    EVENTUALLY(!flame()->flame().empty());
    QVERIFY(!has({"sleeper.py:9"}));
  }

  void theFlameZoomsSearchesAndLeadsToTheSource() {
    press("Ctrl+G");
    const std::vector<std::string> path{"sleeper.py:8", "nap (sleeper.py:5)", "time.sleep"};
    EVENTUALLY(has(path));
    const uint32_t leaf = flame()->flame().find(path);
    QVERIFY(flame()->boxOf(leaf).width() < flame()->viewport()->width() - 1);
    QTest::mouseClick(flame()->viewport(), Qt::LeftButton, {}, flame()->boxOf(leaf).center().toPoint());
    QCOMPARE(flame()->boxOf(leaf).width(), flame()->viewport()->width());

    press("Ctrl+F");
    QTest::keyClicks(QApplication::focusWidget(), "EVENT");
    QVERIFY(flame()->foundShare() > 0 && flame()->foundShare() < 0.5);
    QVERIFY(text("flame_found").endsWith("of the time"));
    QTest::mouseDClick(flame()->viewport(), Qt::LeftButton, {}, flame()->boxOf(leaf).center().toPoint());
    EVENTUALLY(source()->isVisible() && source()->currentLine() == 5);
  }

  void theFlameUnfoldsLibrariesTurnsOverAndShowsOneThread() {
    press("Ctrl+G");
    const std::vector<std::string> unfolded{"sleeper.py:9", "threading: Event.wait",
                                            "threading: Condition.wait"};
    EVENTUALLY(has({unfolded[0], unfolded[1]}));
    QVERIFY(!has(unfolded));
    click("flame_libraries");
    EVENTUALLY(has(unfolded));
    choose("flame_direction", "Bottom-up");
    EVENTUALLY(has({"time.sleep", "nap (sleeper.py:5)", "sleeper.py:8"}));
    choose("flame_thread", "loader");
    EVENTUALLY(has({"time.sleep", "nap (sleeper.py:5)", "threading: Thread.run"}));
    QVERIFY(!has({"time.sleep", "nap (sleeper.py:5)", "sleeper.py:8"}));
  }

  void memoryNamesTheLineThatHeldThePeak() {
    press("Ctrl+M");
    EVENTUALLY_EQUAL(cell("holders", "64 MiB", "Code"), "kept = np.empty(8 << 20)");
    QCOMPARE(cell("allocators", "64 MiB", "Line"), "sleeper.py:7");
    const views::Plot& plot = child<views::Chart>("memory")->plot();
    QVERIFY(std::ranges::max(plot.series[1].points, {}, &views::Point::y).y >= 64 << 20);
  }

  void compareShowsTheDifferenceOfTheFlames() {
    window->workspace().other().open(shorter_);
    press("Ctrl+8");
    const auto* difference = child<FlameGraph>("flame_difference");
    EVENTUALLY(difference->isVisible() && !difference->flame().empty());
    const views::Flame::Node& nap =
        difference->flame().nodes[difference->flame().find({"sleeper.py", "nap (sleeper.py)"})];
    QCOMPARE(nap.depth, 2U);
    QVERIFY(nap.times[1].total() < nap.times[0].total());
  }

  void aLineThatRanBothWaysHasBothTimes() {
    record({write("both.py", bothSides)}, folder.filePath("both.jitscope"));
    open(folder.filePath("both.jitscope"));
    press("Ctrl+6");
    EVENTUALLY(source()->margins().contains(4) && window->isSettled());
    const QStringList totals = source()->margins().at(4).texts;
    QVERIFY(!totals.value(0).isEmpty() && !totals.value(1).isEmpty());
    choose("source_scale", "Per call");
    EVENTUALLY(source()->margins().at(4).texts != totals);
  }
};

QTEST_MAIN(ProfileViewsTest)
#include "profile_views_test.moc"
