#pragma once

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QSettings>
#include <QTemporaryDir>
#include <QTest>

#include "app/desktop/main_window.h"
#include "views/widgets/table.h"

/// Long enough for a busy machine. A test that passes never waits for it.
#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, 30'000)
#define EVENTUALLY_EQUAL(actual, expected) QTRY_COMPARE_WITH_TIMEOUT(actual, expected, 30'000)

/// Works the real window by mouse and keys, with the real worker behind it, and reads what it shows.
class WindowDriver {
 protected:
  /// Every table's model is checked at each of its changes.
  void openWindow() {
    qputenv("XDG_DATA_HOME", QFile::encodeName(folder.path()));
    qputenv("JITSCOPE_CACHE_DIR", QFile::encodeName(folder.path()));
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, folder.path());
    window = std::make_unique<jitscope::desktop::MainWindow>();
    for (jitscope::views::Table* table : window->findChildren<jitscope::views::Table*>()) {
      new QAbstractItemModelTester(table->model(), table);
    }
    window->rememberLayout();
    window->resize(1366, 768);
    window->show();
    QVERIFY(QTest::qWaitForWindowActive(window.get()));
  }

  template <class Widget>
  [[nodiscard]] Widget* child(const QString& name = {}) const {
    return window->findChild<Widget*>(name);
  }

  /// Empty if it is hidden.
  [[nodiscard]] QString text(const QString& label) const {
    return child<QLabel>(label)->isVisible() ? child<QLabel>(label)->text() : QString();
  }

  /// In the row whose first cell is `row`, under the header `column`.
  [[nodiscard]] QString cell(const QString& table, const QString& row, const QString& column) const {
    const QAbstractItemModel* model = child<jitscope::views::Table>(table)->model();
    for (int position = 0; position < model->rowCount(); ++position) {
      if (model->index(position, 0).data().toString().trimmed() == row) {
        return cells(table, column).value(position);
      }
    }
    return {};
  }

  /// Under the header that starts with `column`.
  [[nodiscard]] QStringList cells(const QString& table, const QString& column) const {
    const QAbstractItemModel* model = child<jitscope::views::Table>(table)->model();
    QStringList texts;
    for (int section = 0; section < model->columnCount() && texts.isEmpty(); ++section) {
      if (!model->headerData(section, Qt::Horizontal).toString().startsWith(column)) continue;
      for (int row = 0; row < model->rowCount(); ++row) texts << model->index(row, section).data().toString();
    }
    return texts;
  }

  void click(const QString& name) const {
    for (QAbstractButton* button : window->findChildren<QAbstractButton*>(name)) {
      if (!button->isVisible() || !button->isEnabled()) continue;
      QTest::mouseClick(button, Qt::LeftButton);
      return;
    }
    QFAIL(qPrintable("no button to click: " + name));
  }

  void clickRow(const QString& name, int row, bool isDouble = false) const {
    auto* table = child<jitscope::views::Table>(name);
    const QModelIndex first = table->model()->index(row, 0);
    table->scrollTo(first);
    QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, table->visualRect(first).center());
    QCoreApplication::sendPostedEvents();
    if (isDouble) {
      QTest::mouseDClick(table->viewport(), Qt::LeftButton, {}, table->visualRect(first).center());
    }
  }

  static void drag(QWidget* widget, QPoint from, QPoint to, Qt::KeyboardModifiers held = {}) {
    QTest::mousePress(widget, Qt::LeftButton, held, from);
    QTest::mouseMove(widget, (from + to) / 2);
    QTest::mouseMove(widget, to);
    QTest::mouseRelease(widget, Qt::LeftButton, held, to);
  }

  void press(const char* keys) const {
    window->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(window.get()));
    const QKeyCombination key = QKeySequence(keys)[0];
    QTest::keyClick(window->windowHandle(), key.key(), key.keyboardModifiers());
  }

  static void type(QLineEdit* field, const QString& words) {
    field->setFocus();
    QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(field, Qt::Key_Delete);
    QTest::keyClicks(field, words);
  }

  void enter(const QString& field, const QString& words) const {
    type(child<QLineEdit>(field), words);
    QTest::keyClick(child<QLineEdit>(field), Qt::Key_Return);
  }

  void choose(const QString& name, const QString& item) const {
    auto* list = child<QComboBox>(name);
    QTest::keyClick(list, Qt::Key_Home);
    for (int step = 0; step < list->count() && list->currentText() != item; ++step) {
      QTest::keyClick(list, Qt::Key_Down);
    }
    QCOMPARE(list->currentText(), item);
  }

  /// Presses the keys that ask for a file, and types its path into the dialog.
  void answerWithFile(const char* keys, const QString& path) const {
    QTimer typist;
    QObject::connect(&typist, &QTimer::timeout, [&] {
      const QWidget* dialog = QApplication::activeModalWidget();
      if (dialog == nullptr) return;
      typist.stop();
      auto* field = dialog->findChild<QLineEdit*>("fileNameEdit");
      field->setText(path);
      QTest::keyClick(field, Qt::Key_Return);
    });
    typist.start(10);
    press(keys);
    QVERIFY(!typist.isActive());
  }

  [[nodiscard]] QString write(const QString& name, const QByteArray& content) const {
    QFile file(folder.filePath(name));
    if (file.open(QIODevice::WriteOnly)) file.write(content);
    return file.fileName();
  }

  [[nodiscard]] const jitscope::views::Scene& scene() const { return window->workspace().scene(); }

  /// Asks the session file, and not the window.
  [[nodiscard]] int64_t recorded(const std::string& sql) const {
    return QFile::exists(scene().path)
               ? jitscope::storage::open_session(scene().path.toStdString()).integer(sql)
               : -1;
  }

  QTemporaryDir folder;
  std::unique_ptr<jitscope::desktop::MainWindow> window;
};
