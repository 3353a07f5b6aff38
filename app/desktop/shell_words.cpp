#include "app/desktop/shell_words.h"

#include <QRegularExpression>

#include "engine/core/errors.h"

namespace jitscope::desktop {

QStringList splitWords(const QString& line) {
  QStringList words;
  bool isInWord = false;
  QChar quote;
  for (qsizetype position = 0; position < line.size(); ++position) {
    const QChar letter = line[position];
    if (quote.isNull() && QStringView(u" \t\n").contains(letter)) {
      isInWord = false;
      continue;
    }
    if (!std::exchange(isInWord, true)) words << "";
    const bool escapes =
        letter == '\\' && position + 1 < line.size() &&
        (quote.isNull() || (quote == '"' && QStringView(u"\"\\$`").contains(line[position + 1])));
    if (escapes) {
      words.back() += line[++position];
    } else if (quote.isNull() ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote.isNull() ? letter : QChar();
    } else {
      words.back() += letter;
    }
  }
  if (!quote.isNull()) throw UserError("a quote is left open in: " + line.toStdString());
  return words;
}

QString joinWords(const QStringList& words) {
  static const QRegularExpression harmless(R"(\A[\w@%+=:,./-]+\z)");
  QStringList quoted;
  for (QString word : words) {
    quoted << (harmless.match(word).hasMatch() ? word : "'" + word.replace("'", R"('\'')") + "'");
  }
  return quoted.join(' ');
}

}  // namespace jitscope::desktop
