#include "app/desktop/main_window.h"

#include <QAction>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QSlider>
#include <QTemporaryDir>
#include <QTest>

#include "app/desktop/output_pane.h"
#include "views/widgets/function_table.h"
#include "views/widgets/timing_plot.h"

using namespace jitscope;
using Column = views::FunctionTableModel::Column;

namespace {

constexpr int patienceMs = 60'000;

const QByteArray prelude = R"(
import ctypes, signal, sys, time
import numpy as np

def wave(x):
    return np.sin(x) * np.cos(x) + np.exp(-x * x)

def warm_up():
    for _ in range(30):
        wave(np.ones(1000))
    time.sleep(1)
    print("ready", sys.executable)
)";

const QByteArray endlessLoop = R"(
while True:
    for size in (3000, 4000, 5000):
        wave(np.ones(size))
    time.sleep(0.002)
)";

}  // namespace

/// Drives the real window, with the real worker behind it.
class MainWindowTest : public QObject {
  Q_OBJECT

 private slots:
  void init() {
    qputenv("XDG_DATA_HOME", QFile::encodeName(folder_.path()));
    window_ = std::make_unique<desktop::MainWindow>();
    window_->show();
  }

  void cleanup() { window_.reset(); }

  void movingAdjCoefChangesTheVerdictInTheRecording() {
    run(endlessLoop);
    QTRY_COMPARE_WITH_TIMEOUT(recorded("SELECT count(DISTINCT entry_id) FROM verdicts"), 3, patienceMs);
    QTRY_VERIFY_WITH_TIMEOUT(child<QSlider>()->isEnabled(), patienceMs);

    // The ends of the slider are factors of 100 and 0.1, which no noise in the timings can outweigh.
    for (const auto& [key, verdict] : {std::pair(Qt::Key_End, "eager"), std::pair(Qt::Key_Home, "graph"),
                                       std::pair(Qt::Key_End, "eager")}) {
      QTest::keyClick(child<QSlider>(), key);
      const std::string side = verdict;
      QTRY_COMPARE_WITH_TIMEOUT(recorded("SELECT count(*) FROM (SELECT side, max(rowid) FROM verdicts GROUP "
                                         "BY entry_id) WHERE side = '" +
                                         side + "'"),
                                3, patienceMs);
      QTRY_COMPARE_WITH_TIMEOUT(cell("wave", Column::Verdict), QString::fromStdString(side), patienceMs);
    }
    QVERIFY(recorded("SELECT count(*) FROM verdicts WHERE side = 'eager' AND adj_coef = 99") >= 3);
    QVERIFY(recorded("SELECT count(*) FROM verdicts WHERE side = 'graph' AND adj_coef = -0.9") >= 3);
    QTRY_VERIFY_WITH_TIMEOUT(child<views::TimingPlot>()->pointCount(Side::graph) > 0, patienceMs);
    QVERIFY(child<views::TimingPlot>()->pointCount(Side::eager) > 0);

    const QString firstSession = window_->sessionPath();
    child<QAction>("run_again")->trigger();
    QVERIFY(window_->sessionPath() != firstSession);
    QTRY_COMPARE_WITH_TIMEOUT(recorded("SELECT value FROM settings WHERE name = 'adj_coef'"), 99, patienceMs);
    QVERIFY(storage::SessionReader(firstSession.toStdString()).info().complete);
  }

  void loweringLimitCountForOneFunctionEvicts() {
    run(endlessLoop);
    QTRY_COMPARE_WITH_TIMEOUT(cell("wave", Column::Compiles), "3", patienceMs);
    QTRY_COMPARE_WITH_TIMEOUT(child<QComboBox>("scope")->itemText(1), "wave only", patienceMs);
    QCOMPARE(cell("wave", Column::Evictions), "0");
    child<QComboBox>("scope")->setCurrentIndex(1);
    child<QSpinBox>("limit_count")->setValue(1);
    QTRY_VERIFY_WITH_TIMEOUT(recorded("SELECT count(*) FROM evictions WHERE reason = 'limit_count'") >= 2,
                             patienceMs);
    QCOMPARE(recorded("SELECT entries FROM functions"), 1);
    QCOMPARE(recorded("SELECT count(*) FROM settings WHERE function = '__main__.wave'"), 1);
  }

  void aFailingScriptLeavesItsRecording_data() {
    QTest::addColumn<QByteArray>("ending");
    QTest::addColumn<QString>("problem");
    QTest::addColumn<QString>("state");
    QTest::newRow("raises") << QByteArray("raise KeyError('lost')") << "KeyError: 'lost'"
                            << "Session complete";
    QTest::newRow("crashes") << QByteArray("ctypes.string_at(0)") << "crashed: Segmentation fault"
                             << "Session incomplete";
  }

  void aFailingScriptLeavesItsRecording() {
    QFETCH(QByteArray, ending);
    QFETCH(QString, problem);
    QFETCH(QString, state);
    run("warm_up()\n" + ending);
    QTRY_VERIFY_WITH_TIMEOUT(text("problem").contains(problem), patienceMs);
    QTRY_VERIFY_WITH_TIMEOUT(text("status").contains(state), patienceMs);
    QCOMPARE(cell("wave", Column::Calls), "30");
    QVERIFY(!child<QSlider>()->isEnabled());

    window_->openSession(QString(window_->sessionPath()));
    QTRY_COMPARE_WITH_TIMEOUT(cell("wave", Column::Calls), "30", patienceMs);
  }

  void aHungScriptCanBeStopped() {
    run("signal.signal(signal.SIGINT, signal.SIG_IGN)\nwarm_up()\nwhile True: pass");
    QTRY_VERIFY_WITH_TIMEOUT(child<desktop::OutputPane>()->toPlainText().contains("ready /"), patienceMs);
    child<QAction>("stop")->trigger();
    QTRY_VERIFY_WITH_TIMEOUT(text("status").contains("was stopped · Session incomplete"), patienceMs);
    QCOMPARE(cell("wave", Column::Calls), "30");
  }

  void badInputIsNamed() {
    run("def broken(:");
    QTRY_VERIFY_WITH_TIMEOUT(text("problem").contains("SyntaxError"), patienceMs);
    window_->runScript({folder_.filePath("absent.py")});
    QTRY_VERIFY_WITH_TIMEOUT(text("problem").contains("absent.py: No such file"), patienceMs);
    window_->openSession(folder_.filePath("my script.py"));
    QTRY_VERIFY_WITH_TIMEOUT(text("problem").contains("is not a jitscope session"), patienceMs);
  }

 private:  // NOLINT(readability-redundant-access-specifiers): QtTest would run these too if they were slots
  template <class Widget>
  Widget* child(const QString& name = {}) {
    return window_->findChild<Widget*>(name);
  }

  QString text(const QString& label) {
    return child<QLabel>(label)->isVisible() ? child<QLabel>(label)->text() : QString();
  }

  void run(const QByteArray& ending) {
    QFile script(folder_.filePath("my script.py"));
    QVERIFY(script.open(QIODevice::WriteOnly));
    script.write(prelude + ending + "\n");
    script.close();
    window_->runScript({script.fileName()});
  }

  QString cell(const QString& function, Column column) {
    const QAbstractItemModel* model = child<views::FunctionTable>()->model();
    const QModelIndex name =
        model->match(model->index(0, 0), Qt::DisplayRole, function, 1, Qt::MatchExactly).value(0);
    return name.siblingAtColumn(column).data().toString();
  }

  int64_t recorded(const std::string& sql) {
    const QString session = window_->sessionPath();
    return QFile::exists(session) ? storage::open_session(session.toStdString()).integer(sql) : -1;
  }

  QTemporaryDir folder_;
  std::unique_ptr<desktop::MainWindow> window_;
};

QTEST_MAIN(MainWindowTest)
#include "main_window_test.moc"
