#include "app/desktop/output_pane.h"

#include <QFontDatabase>
#include <QRegularExpression>
#include <QScrollBar>

namespace jitscope::desktop {
namespace {

constexpr int mostLines = 5000;
constexpr int longestLine = 2000;
constexpr qsizetype mostCharactersPerFlush = 20'000;
constexpr int flushIntervalMs = 100;

}  // namespace

OutputPane::OutputPane(QWidget* parent) : QPlainTextEdit(parent) {
  setWindowTitle(tr("Output"));
  setPlaceholderText(tr("What the program prints appears here."));
  setMinimumHeight(fontMetrics().height() * 2);
  setAccessibleName(tr("Program output"));

  setReadOnly(true);
  setUndoRedoEnabled(false);
  setMaximumBlockCount(mostLines);
  setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  flushTimer_.setSingleShot(true);
  flushTimer_.setInterval(flushIntervalMs);
  connect(&flushTimer_, &QTimer::timeout, this, &OutputPane::flush);
}

void OutputPane::add(const QString& text) {
  unshown_ += text;
  if (unshown_.size() > 2 * mostCharactersPerFlush) {
    unshown_ = tr("\n[output skipped]\n") + unshown_.right(mostCharactersPerFlush);
  }
  if (!flushTimer_.isActive()) flushTimer_.start();
}

void OutputPane::reset() {
  unshown_.clear();
  clear();
}

void OutputPane::flush() {
  QScrollBar* bar = verticalScrollBar();
  const bool wasAtEnd = bar->value() == bar->maximum();
  QTextCursor end(document());
  end.movePosition(QTextCursor::End);
  // Qt lays a line out again whenever it grows, so an endless one would slow the window down.
  if (end.positionInBlock() > longestLine) end.insertBlock();
  // The last line's end waits for the next text, or a small pane would spend a line on nothing.
  const qsizetype shown = unshown_.size() - (unshown_.endsWith('\n') || unshown_.endsWith('\r') ? 1 : 0);
  static const QRegularExpression terminalCodes("\x1b\\[[0-9;?]*[A-Za-z]|\r(?=\n)");
  const QStringList pieces = unshown_.left(shown).remove(terminalCodes).split('\r');
  end.insertText(pieces[0]);
  // A progress bar goes back to write over its line.
  for (const QString& piece : pieces.mid(1)) {
    if (piece.isEmpty()) continue;
    end.movePosition(QTextCursor::StartOfBlock, QTextCursor::KeepAnchor);
    end.insertText(piece);
  }
  unshown_.remove(0, shown);
  if (wasAtEnd) bar->setValue(bar->maximum());
}

}  // namespace jitscope::desktop
