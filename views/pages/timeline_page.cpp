#include "views/pages/timeline_page.h"

#include "views/pages/timeline_lanes.h"
#include "views/widgets/time_canvas.h"

namespace jitscope::views {

TimelinePage::TimelinePage(Workspace& workspace)
    : View(workspace, tr("Timeline")),
      canvas_(new TimeCanvas(workspace, "timeline", tr("Calls against time"),
                             {{tr("graph"), Meaning::graph, Lane::Bar::Style::solid},
                              {tr("eager"), Meaning::eager, Lane::Bar::Style::solid},
                              {tr("compiling"), Meaning::compile, Lane::Bar::Style::solid},
                              {tr("selected function"), Meaning::setting, Lane::Bar::Style::underline},
                              {tr("miss"), Meaning::miss},
                              {tr("eviction"), Meaning::eviction},
                              {tr("setting"), Meaning::setting}})) {
  connect(canvas_, &TimeCanvas::widthChanged, this, &TimelinePage::refreshSoon);
  setBody(canvas_);
  setFocusProxy(canvas_);
}

void TimelinePage::refresh(const Scene& /*scene*/) {
  compute([columns = canvas_->columns()](
              const Scene& at, const std::stop_token& stop) { return timelineLanes(at, columns, stop); },
          [this](const Scene& at, std::vector<Lane> lanes) {
            canvas_->present(std::move(lanes), at.history->is_predicted);
          });
}

}  // namespace jitscope::views
