#pragma once

#include <QPlainTextEdit>
#include <map>

#include "views/models/theme.h"

namespace jitscope::views {

class PythonHighlighter;

/// Read-only code, with line numbers and what happened at each line in its margin.
class CodeView : public QPlainTextEdit {
  Q_OBJECT

 public:
  struct Margin {
    /// One for each column.
    QStringList texts;
    /// Bars, one behind the other, in shares of the columns' width.
    std::vector<std::pair<Meaning, double>> bars;
    std::optional<Meaning> mark;
    QString tip;
  };

  CodeView(const char* name, const QString& title, bool hasMargin);

  /// Keeps its place if the text is the same.
  void setCode(const QString& code);
  /// By line, from 1, under the titles of their columns.
  void setMargins(const QStringList& titles, std::map<int, Margin> margins);
  [[nodiscard]] const std::map<int, Margin>& margins() const { return margins_; }
  void goToLine(int line);
  [[nodiscard]] int currentLine() const { return textCursor().blockNumber() + 1; }

 signals:
  /// People moved to it.
  void linePicked(int line);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void placeMargin();
  void paintMargin();
  [[nodiscard]] int columnWidth() const;
  [[nodiscard]] int titleHeight() const;
  void markCurrentLine();

  QWidget* margin_ = nullptr;
  PythonHighlighter* highlighter_;
  QString code_;
  QStringList titles_;
  std::map<int, Margin> margins_;
  bool isMoving_ = false;
};

}  // namespace jitscope::views
