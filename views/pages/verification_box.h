#pragma once

#include <QWidget>

#include "views/models/verification.h"

class QLabel;

namespace jitscope::views {

/// The times and the comparison of a verification, with a way to both outputs. It hides without one.
class VerificationBox : public QWidget {
  Q_OBJECT

 public:
  VerificationBox();
  void present(const Verification* verification);

 private:
  void showOutputs();

  QLabel* text_;
  QString folder_;
};

}  // namespace jitscope::views
