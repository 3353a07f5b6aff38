#include "views/models/function_table_model.h"

#include <QAbstractItemModelTester>
#include <QTest>

using jitscope::views::FunctionTableModel;

class FunctionTableModelTest : public QObject {
  Q_OBJECT

 private slots:
  void rowsKeepTheirPlacesAsTheSessionGrows() {
    FunctionTableModel model;
    const QAbstractItemModelTester tester(&model);
    model.update({{7, {.name = "first", .calls = 1}}});
    const QPersistentModelIndex calls = model.index(0, FunctionTableModel::Calls);
    model.update({{9, {.name = "second"}}, {7, {.name = "first", .calls = 12'345}}});
    QCOMPARE(model.rowCount(), 2);
    QCOMPARE(calls.data(), "12,345");
    model.clear();
    QCOMPARE(model.rowCount(), 0);
  }

  void anUnmeasuredTimeIsNoNumber() {
    FunctionTableModel model;
    model.update({{1, {.eager_seconds = 0.00125, .eager_contains_compiled = true}}});
    QCOMPARE(model.index(0, FunctionTableModel::Graph).data(), "–");
    QCOMPARE(model.index(0, FunctionTableModel::Speedup).data(), "–");
    QCOMPARE(model.index(0, FunctionTableModel::Eager).data(), "1.25 ms*");
  }
};

QTEST_GUILESS_MAIN(FunctionTableModelTest)
#include "function_table_model_test.moc"
