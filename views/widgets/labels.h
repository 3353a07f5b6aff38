#pragma once

#include <QLabel>

class QBoxLayout;
class QComboBox;
class QLineEdit;
class QPushButton;
class QSplitter;

/// Small parts that every page is made of. No label here reads its text as markup.
namespace jitscope::views {

QLabel* plainLabel(const QString& text = {}, const char* name = "");
/// It wraps, and is in the colour of what matters less.
QLabel* quietLabel(const QString& text = {}, const char* name = "");
QLabel* headingLabel(const QString& text, double scale = 1);

/// One line that shortens itself rather than widen the window. Its tooltip has all of it.
class ElidedLabel : public QLabel {
  Q_OBJECT

 public:
  explicit ElidedLabel(const char* name = "");
  void present(const QString& text);

 protected:
  void paintEvent(QPaintEvent* event) override;
};

/// Cuts a function's name so that its own part and a loop's line stay: "…step:41".
QString fittedName(QString name, const QFontMetrics& metrics, int width);

QPushButton* namedButton(const QString& text, const char* name, const QString& tip = {});
/// Ctrl+F goes to the one that can be seen.
QLineEdit* searchField(const char* name, const QString& accessibleName);
/// Long items do not widen it.
QComboBox* namedCombo(const QString& accessibleName, const char* name, int characters);
/// Changes the items only if they differ and the list is closed, so that live updates do not disturb it.
void fillCombo(QComboBox& combo, const QList<std::pair<QString, QVariant>>& items, const QVariant& current);

/// An ElidedLabel takes the spare room, or else a null item does.
QBoxLayout* rowOf(const QList<QWidget*>& widgets);
QWidget* beneath(QBoxLayout* heading, QWidget* body);
/// Each part has its share of the room.
QSplitter* splitOf(Qt::Orientation orientation, const char* name,
                   const QList<std::pair<QWidget*, int>>& parts);

}  // namespace jitscope::views
