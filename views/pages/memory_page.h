#pragma once

#include "views/widgets/view.h"

class QComboBox;

namespace jitscope::views {

class Chart;
class ElidedLabel;
class Table;

/// A process's memory over time, and the lines whose arrays it was.
class MemoryPage : public View {
  Q_OBJECT

 public:
  explicit MemoryPage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  ElidedLabel* peaks_;
  QComboBox* processes_;
  Chart* chart_;
  Table* holders_;
  Table* allocators_;
};

}  // namespace jitscope::views
