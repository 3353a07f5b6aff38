#include "views/widgets/python_highlighter.h"

#include <QRegularExpression>

#include "views/models/theme.h"

namespace jitscope::views {

void PythonHighlighter::highlightBlock(const QString& text) {
  static const QRegularExpression token(
      R"((#.*)|("""|''')|("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\b\d[\w.]*)|\b(and|as|assert|async|await|break|class|continue|def|)"
      R"(del|elif|else|except|False|finally|for|from|global|if|import|in|is|lambda|None|nonlocal|not|or|pass|)"
      R"(raise|return|True|try|while|with|yield)\b)");
  // Muted, so that they are not taken for the colours that have meanings.
  const QColor literal(isDarkTheme() ? 0xb5c48a : 0x5a6b1e);
  QTextCharFormat keyword;
  keyword.setFontWeight(QFont::Bold);
  keyword.setForeground(QColor(isDarkTheme() ? 0xb4a7f0 : 0x4b3a9c));

  int position = 0;
  int quote = std::max(0, previousBlockState());
  while (position < text.size()) {
    if (quote != 0) {
      const auto close = static_cast<int>(text.indexOf(QString(3, QChar(quote)), position));
      const int end = close < 0 ? static_cast<int>(text.size()) : close + 3;
      setFormat(position, end - position, literal);
      position = end;
      if (close >= 0) quote = 0;
      continue;
    }
    const QRegularExpressionMatch match = token.match(text, position);
    if (!match.hasMatch()) break;
    const auto start = static_cast<int>(match.capturedStart());
    position = static_cast<int>(match.capturedEnd());
    if (match.lastCapturedIndex() == 2) quote = text[start].unicode();
    if (match.lastCapturedIndex() == 4) {
      setFormat(start, position - start, keyword);
    } else {
      setFormat(start, position - start, match.lastCapturedIndex() == 1 ? quietColour() : literal);
    }
  }
  setCurrentBlockState(quote);
}

}  // namespace jitscope::views
