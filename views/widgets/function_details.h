#pragma once

#include <QTextBrowser>

#include "views/models/session_snapshot.h"

namespace jitscope::views {

/// Why the selected function runs as it does: each entry's signature, samples and verdict, and its latest
/// misses.
class FunctionDetails : public QTextBrowser {
  Q_OBJECT

 public:
  explicit FunctionDetails(QWidget* parent = nullptr);

  void present(const SessionSnapshot& snapshot);

 private:
  QString shownHtml_;
};

}  // namespace jitscope::views
