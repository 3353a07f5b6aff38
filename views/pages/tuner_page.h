#pragma once

#include "views/models/tuning.h"
#include "views/widgets/view.h"

class QAction;
class QStackedWidget;

namespace jitscope::views {

class Chart;
class SweepPanel;
class Table;
class VerificationBox;

/// What the settings beside it did to a running program, or would do to a recorded one.
class TunerPage : public View {
  Q_OBJECT

 public:
  /// Each of the actions gets a button.
  TunerPage(Tuning& tuning, const QList<QAction*>& actions);

 protected:
  void refresh(const Scene& scene) override;

 private:
  [[nodiscard]] QString remarks(const Scene& scene);

  Tuning& tuning_;
  Table* outcome_;
  QLabel* remarks_;
  VerificationBox* verification_;
  Chart* course_;
  Chart* spread_;
  SweepPanel* sweeps_;
  QStackedWidget* side_;
};

}  // namespace jitscope::views
