#include "views/widgets/code_view.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTextBlock>
#include <QToolTip>

#include "views/models/presentation.h"
#include "views/widgets/python_highlighter.h"

namespace jitscope::views {

CodeView::CodeView(const char* name, const QString& title, bool hasMargin)
    : highlighter_(new PythonHighlighter(document())) {
  setObjectName(name);
  setAccessibleName(title);
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setLineWrapMode(NoWrap);
  setTabChangesFocus(true);
  QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  fixed.setPointSizeF(font().pointSizeF());
  setFont(fixed);
  connect(this, &QPlainTextEdit::cursorPositionChanged, this, [this] {
    markCurrentLine();
    if (!isMoving_) emit linePicked(currentLine());
  });
  if (!hasMargin) return;
  margin_ = new QWidget(this);
  margin_->installEventFilter(this);
  connect(this, &QPlainTextEdit::updateRequest, margin_, qOverload<>(&QWidget::update));
}

void CodeView::setCode(const QString& code) {
  if (std::exchange(code_, code) == code) return;
  const QScopedValueRollback moving(isMoving_, true);
  setPlainText(code);
  placeMargin();
}

void CodeView::setMargins(const QStringList& titles, std::map<int, Margin> margins) {
  if (std::exchange(titles_, titles) != titles) placeMargin();
  margins_ = std::move(margins);
  margin_->update();
}

void CodeView::goToLine(int line) {
  const QScopedValueRollback moving(isMoving_, true);
  const QTextBlock block = document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1);
  const int top = verticalScrollBar()->value();
  setTextCursor(QTextCursor(block));
  const bool wasWellInSight = line > top && line < top + verticalScrollBar()->pageStep() * 2 / 3;
  verticalScrollBar()->setValue(wasWellInSight ? top : line - 4);
  markCurrentLine();
}

void CodeView::markCurrentLine() {
  QTextEdit::ExtraSelection line{textCursor()};
  line.cursor.clearSelection();
  line.format.setBackground(withAlpha(palette().highlight().color(), 130));
  line.format.setProperty(QTextFormat::FullWidthSelection, true);
  setExtraSelections({line});
}

int CodeView::columnWidth() const { return fontMetrics().horizontalAdvance("00.0 ms") + 8; }

int CodeView::titleHeight() const { return titles_.isEmpty() ? 0 : fontMetrics().lineSpacing() + 2; }

void CodeView::placeMargin() {
  if (margin_ == nullptr) return;
  const int width = static_cast<int>(titles_.size()) * columnWidth() +
                    fontMetrics().horizontalAdvance(QString::number(blockCount())) + 26;
  setViewportMargins(width, titleHeight(), 0, 0);
  margin_->setGeometry(contentsRect().left(), contentsRect().top(), width,
                       titleHeight() + viewport()->height());
}

void CodeView::resizeEvent(QResizeEvent* event) {
  QPlainTextEdit::resizeEvent(event);
  placeMargin();
}

void CodeView::changeEvent(QEvent* event) {
  QPlainTextEdit::changeEvent(event);
  if (event->type() != QEvent::PaletteChange) return;
  highlighter_->rehighlight();
  markCurrentLine();
}

void CodeView::paintMargin() {
  QPainter painter(margin_);
  painter.fillRect(margin_->rect(), palette().alternateBase());
  const auto timeWidth = static_cast<double>(titles_.size() * columnWidth());
  const auto paintColumns = [&](const QStringList& texts, double top) {
    for (int column = 0; column < texts.size(); ++column) {
      painter.drawText(QRectF(column * columnWidth(), top, columnWidth() - 4, fontMetrics().lineSpacing()),
                       Qt::AlignRight | Qt::AlignVCenter, texts[column]);
    }
  };
  painter.setPen(quietColour());
  paintColumns(titles_, 1);
  painter.setClipRect(0, titleHeight(), margin_->width(), margin_->height());
  for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
    const double top = blockBoundingGeometry(block).translated(contentOffset()).top() + titleHeight();
    if (top > margin_->height()) break;
    const QRectF row(0, top, margin_->width() - 4, fontMetrics().lineSpacing());
    painter.setPen(quietColour());
    painter.drawText(row, Qt::AlignRight | Qt::AlignVCenter, QString::number(block.blockNumber() + 1));
    const auto found = margins_.find(block.blockNumber() + 1);
    if (found == margins_.end()) continue;
    const Margin& margin = found->second;
    double left = 0;
    for (const auto& [meaning, share] : margin.bars) {
      const double width = timeWidth * std::clamp(share, 0.0, 1.0);
      painter.fillRect(QRectF(left, top, width, row.height()), withAlpha(colourOf(meaning), 100));
      left += width;
    }
    painter.setPen(palette().text().color());
    paintColumns(margin.texts, top);
    if (margin.mark) paintMark(painter, *margin.mark, {timeWidth + 9.0, row.center().y()}, 4);
  }
}

bool CodeView::eventFilter(QObject* watched, QEvent* event) {
  if (watched != margin_) return QPlainTextEdit::eventFilter(watched, event);
  if (event->type() == QEvent::Paint) paintMargin();
  if (event->type() == QEvent::MouseButtonPress) {
    setTextCursor(cursorForPosition({0, static_cast<QMouseEvent*>(event)->pos().y() - titleHeight()}));
  }
  if (event->type() != QEvent::ToolTip) return false;
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto found = margins_.find(cursorForPosition({0, help->y() - titleHeight()}).blockNumber() + 1);
  QToolTip::showText(help->globalPos(), found == margins_.end() ? QString() : plainTip(found->second.tip),
                     this);
  return true;
}

}  // namespace jitscope::views
