#pragma once

#include "views/widgets/view.h"

class QStackedWidget;
class QTabWidget;

namespace jitscope::views {

class Chart;
class ElidedLabel;
class FlameGraph;
class Table;

/// The open session against another, by function and by sampled stack.
class ComparePage : public View {
  Q_OBJECT

 public:
  explicit ComparePage(Workspace& workspace);

 signals:
  void otherWanted();

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  ElidedLabel* names_;
  QStackedWidget* stack_;
  QLabel* advice_;
  QLabel* verdict_;
  Table* table_;
  Chart* chart_;
  QTabWidget* tabs_;
  FlameGraph* flame_;
  /// A function that only the other session has cannot be the selected one. 0 unless one is picked.
  FunctionId otherFunction_ = 0;
  FunctionId function_ = 0;
};

}  // namespace jitscope::views
