#pragma once

#include <QSyntaxHighlighter>

namespace jitscope::views {

class PythonHighlighter : public QSyntaxHighlighter {
 public:
  using QSyntaxHighlighter::QSyntaxHighlighter;

 protected:
  /// A block's state is the quote character of the triple-quoted string that it ends in, or 0.
  void highlightBlock(const QString& text) override;
};

}  // namespace jitscope::views
