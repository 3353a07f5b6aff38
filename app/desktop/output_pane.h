#pragma once

#include <QPlainTextEdit>
#include <QTimer>

namespace jitscope::desktop {

/// The end of what the program printed. A flood of output costs no more than a trickle.
class OutputPane : public QPlainTextEdit {
  Q_OBJECT

 public:
  explicit OutputPane(QWidget* parent = nullptr);

  void add(const QString& text);
  void reset();

 private:
  void flush();

  QString unshown_;
  QTimer flushTimer_;
};

}  // namespace jitscope::desktop
