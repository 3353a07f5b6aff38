#include "views/widgets/labels.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QSplitter>

#include "views/models/presentation.h"

namespace jitscope::views {

QLabel* plainLabel(const QString& text, const char* name) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  return label;
}

QLabel* quietLabel(const QString& text, const char* name) {
  QLabel* label = plainLabel(text, name);
  label->setForegroundRole(QPalette::PlaceholderText);
  label->setWordWrap(true);
  return label;
}

QLabel* headingLabel(const QString& text, double scale) {
  QLabel* label = plainLabel(text);
  QFont font = label->font();
  font.setBold(true);
  font.setPointSizeF(font.pointSizeF() * scale);
  label->setFont(font);
  return label;
}

ElidedLabel::ElidedLabel(const char* name) {
  setObjectName(name);
  setTextFormat(Qt::PlainText);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void ElidedLabel::present(const QString& text) {
  setText(QString(text).replace('\n', ' '));
  setToolTip(plainTip(text));
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter(this).drawText(contentsRect(), static_cast<int>(alignment()),
                          fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

QString fittedName(QString name, const QFontMetrics& metrics, int width) {
  const auto fits = [&] { return metrics.horizontalAdvance(name) <= width; };
  if (!fits()) name.replace(", loop at line ", ":");
  while (!fits() && name.contains('.')) name = "…" + name.section('.', 1);
  return metrics.elidedText(name, Qt::ElideMiddle, width);
}

QPushButton* namedButton(const QString& text, const char* name, const QString& tip) {
  auto* button = new QPushButton(text);
  button->setObjectName(name);
  button->setToolTip(plainTip(tip));
  return button;
}

QLineEdit* searchField(const char* name, const QString& accessibleName) {
  auto* field = new QLineEdit;
  field->setObjectName(name);
  field->setAccessibleName(accessibleName);
  field->setPlaceholderText(QLineEdit::tr("Search (Ctrl+F)"));
  field->setClearButtonEnabled(true);
  field->setMaximumWidth(260);
  return field;
}

QComboBox* namedCombo(const QString& accessibleName, const char* name, int characters) {
  auto* combo = new QComboBox;
  combo->setObjectName(name);
  combo->setAccessibleName(accessibleName);
  combo->setToolTip(accessibleName);
  combo->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  combo->setMinimumContentsLength(characters);
  combo->setMaxVisibleItems(20);
  return combo;
}

void fillCombo(QComboBox& combo, const QList<std::pair<QString, QVariant>>& items, const QVariant& current) {
  if (combo.view()->isVisible()) return;
  const QSignalBlocker quiet(combo);
  bool isSame = combo.count() == items.size();
  for (int item = 0; isSame && item < combo.count(); ++item) {
    isSame = items[item] == std::pair(combo.itemText(item), combo.itemData(item));
  }
  if (!isSame) {
    combo.clear();
    for (const auto& [text, value] : items) combo.addItem(text, value);
  }
  combo.setCurrentIndex(std::max(0, combo.findData(current)));
}

QBoxLayout* rowOf(const QList<QWidget*>& widgets) {
  auto* row = new QHBoxLayout;
  for (QWidget* widget : widgets) {
    if (widget == nullptr) {
      row->addStretch(1);
    } else {
      row->addWidget(widget, qobject_cast<ElidedLabel*>(widget) == nullptr ? 0 : 1);
    }
  }
  return row;
}

QWidget* beneath(QBoxLayout* heading, QWidget* body) {
  auto* whole = new QWidget;
  auto* column = new QVBoxLayout(whole);
  column->setContentsMargins({});
  column->setSpacing(4);
  heading->setSpacing(8);
  column->addLayout(heading);
  column->addWidget(body, 1);
  return whole;
}

QSplitter* splitOf(Qt::Orientation orientation, const char* name,
                   const QList<std::pair<QWidget*, int>>& parts) {
  auto* splitter = new QSplitter(orientation);
  splitter->setObjectName(name);
  splitter->setChildrenCollapsible(false);
  splitter->setHandleWidth(6);
  QList<int> sizes;
  for (const auto& [part, share] : parts) {
    splitter->addWidget(part);
    // Far more than there is room for, so that they are scaled down in proportion.
    sizes << share * 1000;
  }
  splitter->setSizes(sizes);
  return splitter;
}

}  // namespace jitscope::views
