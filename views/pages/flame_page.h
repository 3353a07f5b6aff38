#pragma once

#include "views/analysis/flame.h"
#include "views/widgets/view.h"

class QCheckBox;
class QComboBox;
class QLineEdit;

namespace jitscope::views {

class FlameGraph;
class TimeCanvas;

/// The sampled stacks of the shared range, under a strip that shows when each kind of time was spent.
class FlamePage : public View {
  Q_OBJECT

 public:
  explicit FlamePage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  [[nodiscard]] FlameOptions options() const;
  void showFoundShare();

  QComboBox* direction_;
  QComboBox* threads_;
  QCheckBox* lines_;
  QCheckBox* libraries_;
  QLineEdit* search_;
  QLabel* found_;
  TimeCanvas* strip_;
  FlameGraph* graph_;
};

}  // namespace jitscope::views
