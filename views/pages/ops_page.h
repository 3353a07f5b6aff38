#pragma once

#include "views/widgets/view.h"

namespace jitscope::views {

class Table;

/// What the eager executor ran, by function and op, and what mixed precision did to results and times.
class OpsPage : public View {
  Q_OBJECT

 public:
  explicit OpsPage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  QLabel* headline_;
  Table* ops_;
  Table* samples_;
  QWidget* precision_;
};

}  // namespace jitscope::views
