#include "views/pages/verification_box.h"

#include <QBoxLayout>
#include <QDialog>
#include <QFile>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTextBlock>
#include <array>

#include "views/models/theme.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

constexpr qint64 mostBytesShown = 1 << 20;
constexpr int mostLinesMarked = 1000;
constexpr qsizetype mostVerdictLines = 12;

QString printedBy(const QString& stem) {
  QString text;
  for (const char* stream : {".out", ".err"}) {
    QFile file(stem + stream);
    if (file.open(QIODevice::ReadOnly)) text += QString::fromUtf8(file.read(mostBytesShown));
    if (!file.atEnd()) text += VerificationBox::tr("\n[the rest is in %1]\n").arg(file.fileName());
  }
  return text;
}

void markDifferences(QPlainTextEdit& own, const QPlainTextEdit& other) {
  QList<QTextEdit::ExtraSelection> marks;
  QTextBlock theirs = other.document()->begin();
  for (QTextBlock line = own.document()->begin(); line.isValid() && marks.size() < mostLinesMarked;
       line = line.next()) {
    if (!theirs.isValid() || theirs.text() != line.text()) {
      QTextEdit::ExtraSelection& mark = marks.emplace_back(QTextEdit::ExtraSelection{QTextCursor(line), {}});
      mark.format.setBackground(withAlpha(colourOf(Meaning::miss), 70));
      mark.format.setProperty(QTextFormat::FullWidthSelection, true);
    }
    if (theirs.isValid()) theirs = theirs.next();
  }
  own.setExtraSelections(marks);
  if (!marks.isEmpty()) own.setTextCursor(marks[0].cursor);
}

}  // namespace

VerificationBox::VerificationBox() : text_(plainLabel({}, "verification")) {
  text_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Minimum);
  QPushButton* outputs = namedButton(tr("Both outputs…"), "both_outputs", tr("Show what each side printed"));
  connect(outputs, &QPushButton::clicked, this, &VerificationBox::showOutputs);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(headingLabel(tr("Measured")), 0, Qt::AlignTop);
  row->addWidget(text_, 1);
  row->addWidget(outputs, 0, Qt::AlignTop);
  hide();
}

void VerificationBox::present(const Verification* verification) {
  setVisible(verification != nullptr);
  if (verification == nullptr) return;
  folder_ = verification->folder;
  QStringList lines = verification->text.split('\n', Qt::SkipEmptyParts);
  if (lines.size() > mostVerdictLines) lines = lines.first(mostVerdictLines) << tr("The rest is in Output.");
  text_->setText(lines.join('\n'));
}

void VerificationBox::showOutputs() {
  auto* dialog = new QDialog(this);
  dialog->setObjectName("outputs");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(tr("What the program printed"));
  const std::array<std::pair<const char*, QString>, 2> sides{
      {{"python", tr("Plain Python")}, {"jitscope", tr("jitscope")}}};
  std::array<QPlainTextEdit*, 2> panes{};
  QList<QWidget*> columns;
  for (size_t side = 0; side < sides.size(); ++side) {
    QPlainTextEdit* pane = panes[side] = new QPlainTextEdit(printedBy(folder_ + "/" + sides[side].first));
    pane->setObjectName(QString(sides[side].first) + "_output");
    pane->setAccessibleName(sides[side].second);
    pane->setReadOnly(true);
    pane->setLineWrapMode(QPlainTextEdit::NoWrap);
    pane->setFont(text_->font());
    columns << beneath(rowOf({headingLabel(sides[side].second)}), pane);
  }
  for (const size_t side : {0, 1}) {
    markDifferences(*panes[side], *panes[1 - side]);
    connect(panes[side]->verticalScrollBar(), &QScrollBar::valueChanged, panes[1 - side]->verticalScrollBar(),
            &QScrollBar::setValue);
  }
  auto* column = new QVBoxLayout(dialog);
  column->addLayout(rowOf(columns), 1);
  column->addWidget(
      quietLabel(tr("Lines that differ are marked. Both outputs are kept in %1.").arg(folder_)));
  dialog->resize(1000, 560);
  dialog->show();
}

}  // namespace jitscope::views
