#pragma once

#include "views/widgets/view.h"

namespace jitscope::views {

class ElidedLabel;
class EntryPicker;
class Table;
class TimeCanvas;

/// Which entry each call matched, which turned it away, and over what.
class GuardsPage : public View {
  Q_OBJECT

 public:
  explicit GuardsPage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;

 private:
  TimeCanvas* canvas_;
  EntryPicker* picker_;
  Table* guards_;
  ElidedLabel* missNote_;
  Table* misses_;
};

}  // namespace jitscope::views
