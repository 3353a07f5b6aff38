#pragma once

#include "views/widgets/view.h"

namespace jitscope::views {

class TimeCanvas;

class TimelinePage : public View {
  Q_OBJECT

 public:
  explicit TimelinePage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;

 private:
  TimeCanvas* canvas_;
};

}  // namespace jitscope::views
