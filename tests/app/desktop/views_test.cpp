#include <QAccessible>
#include <QClipboard>
#include <QDockWidget>
#include <QHeaderView>
#include <QImage>
#include <QMimeData>
#include <QScrollBar>
#include <QSignalSpy>
#include <QSlider>
#include <QStringEncoder>

#include "app/desktop/shell_words.h"
#include "app/desktop/view_docks.h"
#include "storage/profile/profile_file.h"
#include "tests/app/desktop/window_driver.h"
#include "views/models/presentation.h"
#include "views/widgets/chart.h"
#include "views/widgets/code_view.h"
#include "views/widgets/time_canvas.h"

using namespace jitscope;
using views::Chart;
using views::CodeView;
using views::TimeCanvas;

namespace {

/// As a graph with room for two entries, each call of `wave` misses, and all but the first two evict.
const QByteArray script = R"(import sys
import numpy as np

def wave(x):
    return np.sin(x) * np.cos(x)

def spectrum(x):
    doubled = x * 2 + 1
    return np.roots(doubled).real * 3

def steady(x):
    return x * x + x

open(sys.argv[1], "a").write("ran\n")
for _ in range(4):
    for dtype in (np.float64, np.float32, np.int32):
        wave(np.ones(1000, dtype))
for _ in range(20):
    spectrum(np.ones(64))
    steady(np.ones(5))
steady(np.ones(5, np.float32))
)";

const QByteArray tensorScript = R"(import jitscope, numpy as np
@jitscope.jit(mode="eager")
def grow(x):
    return x + 1
@jitscope.jit(mode="graph", precision="float16")
def third(x):
    return x / 3
np.sort([grow(jitscope.asarray(np.ones(4))) for _ in range(5)][0])
third(np.ones(4))
)";

}  // namespace

/// Each view, on one recording whose counts are known.
class ViewsTest : public QObject, WindowDriver {
  Q_OBJECT

 private slots:
  void initTestCase() {
    const desktop::Program program{
        .words = {write("known.py", script), runs_},
        .launch = {{{"mode", "graph"}, {"limit_count", "2"}, {"eviction", "least_recent"}}}};
    const desktop::ProgramRun run(program, session_);
    EVENTUALLY(!run.isRunning());
  }

  void init() {
    openWindow();
    window->openSession(session_);
    EVENTUALLY(scene().review && window->isSettled());
    choose("function", "wave");
  }

  void cleanup() { window.reset(); }

  void theSummarySortsSearchesAndCopies() {
    QCOMPARE(text("evictions"), "10");
    QCOMPARE(text("hit_rate"), "71.7%");
    QCOMPARE(text("saved"), "–");
    const QHeaderView* header = child<views::Table>("functions")->horizontalHeader();
    QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {header->sectionViewportPosition(2) + 15, 5});
    QStringList calls = cells("functions", "Calls");
    if (header->sortIndicatorOrder() == Qt::DescendingOrder) std::ranges::reverse(calls);
    QCOMPARE(calls, QStringList({"12", "20", "21"}));
    press("Ctrl+F");
    QTest::keyClicks(QApplication::focusWidget(), "SPEC");
    QCOMPARE(cells("functions", "Function"), QStringList{"spectrum"});
    clickRow("functions", 0);
    EVENTUALLY_EQUAL(child<QComboBox>("function")->currentText(), "spectrum");
    press("Ctrl+C");
    QVERIFY(QGuiApplication::clipboard()->text().contains("Evictions\nspectrum\tgraph\t20\t"));
  }

  void anUpdateDoesNotTakeBackAClick() {
    EVENTUALLY(window->isIdle());
    auto* table = child<views::Table>("functions");
    const QModelIndex other = table->model()->index(cells("functions", "Function").indexOf("steady"), 0);
    QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, table->visualRect(other).center());
    table->markRow(scene().function);
    EVENTUALLY_EQUAL(child<QComboBox>("function")->currentText(), "steady");
  }

  void aClickOnTheMarkedRowPicksIt() {
    EVENTUALLY(window->isIdle());
    auto* table = child<views::Table>("functions");
    const QSignalSpy picks(table, &views::Table::picked);
    QVERIFY(table->currentIndex().isValid());
    clickRow("functions", table->currentIndex().row());
    QCOMPARE(picks.size(), 1);
  }

  void aRemedyIsPredictedAndNeverLooksMeasured() {
    click("try_remedy");
    EVENTUALLY_EQUAL(text("evictions"), "0");
    QVERIFY(child<QLabel>("evictions")->font().italic());
    QVERIFY(text("scene_note").startsWith("Not measured"));
    QVERIFY(child<views::Table>("functions")->asText(true).contains("\t~3\t"));
    choose("shown_history", "Recorded");
    EVENTUALLY_EQUAL(text("evictions"), "10");
    QVERIFY(!child<QLabel>("evictions")->font().italic());
    QCOMPARE(recorded("SELECT count(*) FROM commands"), 0);
  }

  void draggingOverATailListsItsCalls() {
    choose("function", "steady");
    show("Ctrl+2");
    QCOMPARE(cells("calls", "Took").size(), 21);
    QCOMPARE(child<QAbstractButton>("measure")->text(), "Measure it eagerly");
    auto* chart = child<Chart>("distribution");
    const views::Curve bars = chart->plot().series[0].points;
    // Half of a bar lists all of it, wherever in the bar its calls lie.
    for (const auto& [bar, toPixel] :
         {std::pair<size_t, int>(0, 1), std::pair(bars.size() - 2, chart->width() - 2)}) {
      drag(chart, {chart->pixelOf(std::sqrt(bars[bar].x * bars[bar + 1].x)), 100}, {toPixel, 100});
      EVENTUALLY(window->isIdle());
      QVERIFY(bars[bar].y > 0);
      QCOMPARE(cells("calls", "Took").size(), std::llround(bars[bar].y));
      QTest::keyClick(chart, Qt::Key_Home);
      EVENTUALLY(window->isIdle());
      QCOMPARE(cells("calls", "Took").size(), 21);
    }
    clickRow("calls", 0, true);
    // A miss leads to the line of what differed, and any other call to the `def`.
    EVENTUALLY(child<CodeView>("source")->currentLine() == 11 ||
               child<CodeView>("source")->currentLine() == 12);
  }

  void theTimeRangeIsSharedByMouseAndKeys() {
    show("Ctrl+3");
    auto* canvas = child<TimeCanvas>("timeline");
    const storage::Interval whole = scene().view;
    press("W");
    const storage::Interval zoomed = scene().view;
    QVERIFY(zoomed.begin_ns > whole.begin_ns && zoomed.end_ns < whole.end_ns);
    press("D");
    QVERIFY(scene().view.begin_ns > zoomed.begin_ns);
    const int64_t movedNs = scene().view.begin_ns;
    drag(canvas->viewport(), {600, 200}, {640, 200});
    QVERIFY(scene().view.begin_ns < movedNs);
    press("Home");
    QCOMPARE(scene().view, whole);

    // From the middle of the fourth compile of `wave` to the middle of the sixth.
    const auto during = [&](size_t entry) {
      const storage::Build& build = scene().history->entries[entry].builds.back();
      return canvas->positionOf(0, build.start_ns + build.duration_ns / 2);
    };
    drag(canvas->viewport(), during(3), during(5), Qt::ShiftModifier);
    show("Ctrl+1");
    QCOMPARE(cell("functions", "wave", "Calls"), "2");
    QCOMPARE(cell("functions", "steady", "Calls"), "0");
    click("whole_run");
    EVENTUALLY_EQUAL(cell("functions", "wave", "Calls"), "12");
  }

  void aMissShowsItsValuesAndLeadsToItsLine() {
    choose("function", "steady");
    show("Ctrl+4");
    QCOMPARE(child<TimeCanvas>("matches")->lanes().size(), 2);
    QCOMPARE(cells("misses", "Was").last(), "float64");
    QCOMPARE(cells("misses", "Now").last(), "float32");
    clickRow("misses", 0);
    EVENTUALLY(cells("guards", "Failed").contains("1"));
    const EntryId first = scene().entry;
    QTest::keyClick(child<TimeCanvas>("matches"), Qt::Key_Down);
    EVENTUALLY(scene().entry > first && window->isIdle());
    QTest::keyClick(child<TimeCanvas>("matches"), Qt::Key_Up);
    EVENTUALLY(scene().entry == first && cells("guards", "Failed").contains("1"));
    const qsizetype failed = cells("guards", "Failed").indexOf("1");
    QCOMPARE(cells("guards", "Passed")[failed], "19");
    QVERIFY(cells("guards", "Must be")[failed].contains("float64"));
    clickRow("misses", 1, true);
    EVENTUALLY(window->isIdle());
    QVERIFY(child<CodeView>("source")->hasFocus());
    QCOMPARE(cells("misses", "Line").last(),
             QString("known.py:%1").arg(child<CodeView>("source")->currentLine()));
  }

  void theCacheShowsEachLifeAndReplaysIt() {
    show("Ctrl+5");
    QCOMPARE(text("cache_note"), "12 in this range, 10 evicted, 9 built again");
    const std::vector<views::Lane>& lanes = child<TimeCanvas>("lives")->lanes();
    QCOMPARE(lanes.size(), 3 + 3);
    QCOMPARE(lanes[0].note, "2 of 2");
    QCOMPARE(cells("entries", "State").filter("limit_count").size(), 10);
    QVERIFY(!child<QAbstractButton>("evict")->isEnabled());
    press("F8");
    EVENTUALLY_EQUAL(text("cache_note"), "1 in this range, 0 evicted, 0 built again");
    QCOMPARE(lanes[0].note, "1 of 2");
    QTest::keyClick(child<QSlider>("scrubber"), Qt::Key_End);
    EVENTUALLY_EQUAL(cells("entries", "Entry").size(), 12);
  }

  void theSourceIsTheRecordedOne() {
    QVERIFY(QFile::rename(folder.filePath("known.py"), folder.filePath("moved.py")));
    choose("function", "spectrum");
    show("Ctrl+6");
    QVERIFY(QFile::rename(folder.filePath("moved.py"), folder.filePath("known.py")));
    QCOMPARE(child<CodeView>("source")->toPlainText(), script);
    QCOMPARE(child<CodeView>("source")->currentLine(), 7);
    QCOMPARE(cells("line_notes", "Line").value(cells("line_notes", "What").indexOf("callback")), "9");
    QCOMPARE(cell("line_notes", "8", "What"), "kernel");
    QVERIFY(cells("bytecode", "Argument").contains("roots"));
    child<QTabWidget>("beside_source")->setCurrentIndex(1);
    EVENTUALLY(child<CodeView>("kernels")->toPlainText().contains("multiply"));
    choose("code_form", "Assembly or CUDA source");
    EVENTUALLY(child<CodeView>("kernels")->toPlainText().contains(": ret"));
    choose("function", "wave");
    EVENTUALLY(
        child<CodeView>("kernels")->toPlainText().contains(QRegularExpression("GB/s: .*% of a measured")));
  }

  void theTunerPredictsWhileDraggingAndUndoesTheDragAsOne() {
    show("Ctrl+7");
    QCOMPARE(cell("outcome", "compiles", "Recorded"), "12");
    auto* slider = child<QSlider>("limit_count");
    const int y = slider->height() / 2;
    QTest::mousePress(slider, Qt::LeftButton, {}, {14, y});
    QTest::mouseMove(slider, {50, y});
    QTest::mouseMove(slider, {80, y});
    EVENTUALLY_EQUAL(cell("outcome", "compiles", "Predicted"), "3");
    QTest::mouseRelease(slider, Qt::LeftButton, {}, {80, y});
    click("undo");
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "2");
    QVERIFY(!scene().history->is_predicted);

    auto* curve = child<Chart>("sweep_curve");
    EVENTUALLY(window->isIdle() && !curve->plot().series.empty() &&
               !child<Chart>("heat_map")->plot().heat.empty());
    const auto three = static_cast<int>(curve->plot().x.labels.indexOf("3"));
    QVERIFY(curve->plot().series[0].points.at(three).y < curve->plot().series[0].points.at(three - 1).y);
    QTest::mouseClick(curve, Qt::LeftButton, {}, {curve->pixelOf(three), curve->height() / 2});
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "3");
    EVENTUALLY(window->isIdle());
    QTest::keyClick(curve, Qt::Key_Left);
    QCOMPARE(child<QLineEdit>("limit_count")->text(), "2");
    // Those are the recorded settings again, and a model's guess must not stand in for the measurement.
    EVENTUALLY(text("tuner_remarks").contains("change nothing"));
    QVERIFY(!scene().history->is_predicted);
  }

  void undoInAFieldTakesBackTheSetting() {
    enter("limit_count", "5");
    EVENTUALLY(scene().history->is_predicted);
    press("Ctrl+Z");
    QVERIFY(!window->tuning().isVaried());
  }

  void aSessionThatWasRecordedOverIsNotMixedWithTheOld() {
    const QString copy = folder.filePath("copy.jitscope");
    QVERIFY(QFile::copy(session_, copy));
    window->openSession(copy);
    EVENTUALLY(scene().review && window->isSettled());
    storage::Database(copy.toStdString()).execute("UPDATE session SET id = 'another'");
    enter("limit_count", "5");
    EVENTUALLY(text("problem").contains("another recording"));
    QVERIFY(!scene().history->is_predicted);
  }

  void theBestProfileIsExportedAndLoaded() {
    show("Ctrl+7");
    click("find_best");
    EVENTUALLY_EQUAL(cell("outcome", "evictions", "Predicted"), "0");
    answerWithFile("Ctrl+E", folder.filePath("best.json"));
    click("reset");
    EVENTUALLY_EQUAL(cell("outcome", "evictions", "Predicted"), "");
    answerWithFile("Ctrl+L", folder.filePath("best.json"));
    EVENTUALLY_EQUAL(cell("outcome", "evictions", "Predicted"), "0");
    enter("limit_count", "1");
    EVENTUALLY(cell("outcome", "evictions", "Predicted").toInt() > 0);
    answerWithFile("Ctrl+L", write("bad.json", "{"));
    QVERIFY(text("problem").contains("bad.json"));
    QVERIFY(scene().history->is_predicted);
  }

  void aProfileIsDecodedAsEditorsSaveIt() {
    const QString text = R"({"version": 1, "functions": {"größe": {}}})";
    for (const auto encoding : {QStringConverter::Utf8, QStringConverter::Utf16LE, QStringConverter::Utf16BE,
                                QStringConverter::Utf32LE, QStringConverter::Utf32BE}) {
      for (const auto mark : {QStringConverter::Flag::WriteBom, QStringConverter::Flag::Default}) {
        const QByteArray saved = QStringEncoder(encoding, mark)(text);
        QCOMPARE(views::decodeJsonText(saved.toStdString()).value_or(""), text.toStdString());
      }
    }
    QVERIFY(!views::decodeJsonText(text.toLatin1().toStdString()));
  }

  void theChoiceOfMathIsExportedAndLoaded() {
    show("Ctrl+7");
    QCOMPARE(child<QComboBox>("math")->currentText(), "exact");
    choose("math", "fast");
    EVENTUALLY(text("tuner_remarks").contains("timed with math=exact, not fast"));
    answerWithFile("Ctrl+E", folder.filePath("fast.json"));
    click("reset");
    EVENTUALLY_EQUAL(child<QComboBox>("math")->currentText(), "exact");
    answerWithFile("Ctrl+L", folder.filePath("fast.json"));
    EVENTUALLY_EQUAL(child<QComboBox>("math")->currentText(), "fast");
  }

  void verifyingShowsTheCommandFirstAndThenCompares() {
    show("Ctrl+7");
    enter("limit_count", "3");
    click("verify");
    auto* dialog = child<QDialog>("confirm_run");
    QVERIFY(dialog->findChild<QPlainTextEdit*>()->toPlainText().contains("--set limit_count=3 "));
    QCOMPARE(QFileInfo(runs_).size(), 4);
    click("confirm");
    EVENTUALLY_EQUAL(cell("outcome", "compiles", "Rerun"), "3");
    QCOMPARE(QFileInfo(runs_).size(), 20);
    QCOMPARE(scene().path, session_);
    show("Ctrl+8");
    QCOMPARE(cell("pairs", "wave", "Evictions A"), "10");
    QCOMPARE(cell("pairs", "wave", "Evictions B"), "0");
    QVERIFY(text("comparison").contains("in A, then"));
    QCOMPARE(child<Chart>("overlay")->plot().series.size(), 2);
  }

  void opsAreListedWithTheirBackEndsAndTheErrorOfMixedPrecision() {
    show("Ctrl+9");
    QVERIFY(cells("ops", "Op").isEmpty() && !child<views::Table>("precision")->isVisible());
    const QString session = folder.filePath("tensors.jitscope");
    const desktop::ProgramRun run({.words = {write("tensors.py", tensorScript)}}, session);
    EVENTUALLY(!run.isRunning());
    window->openSession(session);
    EVENTUALLY_EQUAL(cells("ops", "Op").size(), 2);
    QCOMPARE(cell("ops", "grow", "Back end"), "native");
    QCOMPARE(cell("ops", "grow", "Hits"), "4");
    QCOMPARE(cell("ops", "(no function)", "Why no kernel"), "a call to numpy.sort is not compiled");
    QCOMPARE(cell("precision", "third", "Error"), "2.4e-04");
    clickRow("precision", 0);
    EVENTUALLY_EQUAL(child<QComboBox>("function")->currentText(), "third");
    QTest::keyClicks(child<QLineEdit>("op_search"), "sort");
    QCOMPARE(cells("ops", "Calls"), QStringList{"1"});
  }

  void aDeviceThatIsNotHereIsListedAndCanBeAskedAbout() {
    show("Ctrl+D");
    QCOMPARE(cell("local_devices", "cpu", "State"), "available");
    QVERIFY(!cell("local_devices", "ascend", "Libraries").isEmpty());
    QCOMPARE(cells("session_devices", "Device"), QStringList{"cpu"});
    QCOMPARE(cell("device_uses", "wave", "Calls"), "12");
    choose("device", "ascend");
    show("Ctrl+7");
    EVENTUALLY(text("tuner_remarks").contains("never ran on ascend"));
    EVENTUALLY_EQUAL(cell("outcome", "Calls on cpu", "Predicted"), "0");
    QCOMPARE(cell("outcome", "graph median on ascend", "Predicted"),
             cell("outcome", "graph median on ascend", "Recorded"));
  }

  void aDroppedScriptIsOfferedAndNotRun() {
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(folder.filePath("known.py"))});
    QDragEnterEvent entering({9, 9}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent dropping({9, 9}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(window.get(), &entering);
    QApplication::sendEvent(window.get(), &dropping);
    EVENTUALLY(child<QLineEdit>("script")->isVisible());
    QCOMPARE(child<QLineEdit>("script")->text(), folder.filePath("known.py"));
    QVERIFY(!window->isRecording());
  }

  void plotsAreSavedAsPngAndPdf() {
    show("Ctrl+2");
    show("Ctrl+5");
    for (views::Picture* picture :
         QList<views::Picture*>{child<Chart>("distribution"), child<TimeCanvas>("lives")}) {
      QVERIFY(picture->save(folder.filePath("plot.png")) && picture->save(folder.filePath("plot.pdf")));
      QVERIFY(QImage(folder.filePath("plot.png")).width() > 300);
      QFile pdf(folder.filePath("plot.pdf"));
      QVERIFY(pdf.open(QIODevice::ReadOnly) && pdf.read(4) == "%PDF");
      QVERIFY(!picture->save(folder.filePath("absent/plot.png")) &&
              !picture->save(folder.filePath("absent/plot.pdf")));
    }
  }

  void everyViewFitsASmallScreenAndNamesItsControls() {
    for (int view = 1; view <= desktop::ViewDocks::viewNames().size(); ++view) {
      show(view <= 9 ? qPrintable(QString("Ctrl+%1").arg(view)) : "Ctrl+D");
      QVERIFY(window->minimumSizeHint().width() <= 1366 && window->minimumSizeHint().height() <= 700);
    }
    for (QWidget* widget : window->findChildren<QWidget*>()) {
      if (const auto* label = qobject_cast<QLabel*>(widget)) QCOMPARE(label->textFormat(), Qt::PlainText);
      const bool isPartOfList = widget->parent()->inherits("QComboBox") || widget->window() != window.get();
      if ((widget->focusPolicy() & Qt::TabFocus) == 0 || isPartOfList || widget->inherits("QTabBar") ||
          widget->inherits("QTabWidget") || widget->isHidden()) {
        continue;
      }
      QVERIFY2(
          !(widget->accessibleName() + QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name))
               .isEmpty(),
          qPrintable(widget->metaObject()->className() + (" " + widget->objectName())));
    }
  }

  void theLayoutIsRemembered() {
    child<QDockWidget>("settings_dock")->close();
    window->close();
    openWindow();
    window->openSession(session_);
    QVERIFY(!child<QDockWidget>("settings_dock")->isVisible());
    child<QAction>("reset_layout")->trigger();
    QCoreApplication::processEvents();
    QCOMPARE(window->height(), 768);
    QVERIFY(child<QDockWidget>("settings_dock")->isVisible());
    window->close();
  }

  static void wordsSurviveQuoting() {
    const QStringList words{"plain", "two words", "", "it's", "\"", "$HOME", "back\\slash", "é*"};
    QCOMPARE(desktop::splitWords(desktop::joinWords(words)), words);
    QCOMPARE(desktop::splitWords(" a\\ b  \"c d\"'e' "), QStringList({"a b", "c de"}));
  }

 private:  // NOLINT(readability-redundant-access-specifiers): QtTest would run these too if they were slots
  void show(const char* keys) {
    press(keys);
    QCoreApplication::processEvents();
    EVENTUALLY(window->isIdle());
  }

  QString session_ = folder.filePath("known.jitscope");
  /// It gets a line at each run of the script.
  QString runs_ = folder.filePath("runs");
};

QTEST_MAIN(ViewsTest)
#include "views_test.moc"
