#include "views/models/live_link.h"

#include <ranges>

#include "storage/record/commands.h"
#include "views/analysis/sweep.h"
#include "views/models/presentation.h"

namespace jitscope::views {

LiveLink::LiveLink(Workspace& workspace) : workspace_(workspace) {
  connect(&sending_, &Job::rested, this, &LiveLink::sendNext);
  connect(&sending_, &Job::failed, this, [this](const QString& message) {
    unconfirmed_.clear();
    emit workspace_.problem(message);
    emit refused();
  });
  connect(&workspace.session(), &SessionFollower::updated, this, &LiveLink::forgetConfirmed);
  connect(&workspace, &Workspace::opened, this, [this] { queue_.clear(); });
}

void LiveLink::send(Command command) {
  if (const auto* values = std::get_if<std::vector<Assignment>>(&command)) assign(unconfirmed_, *values);
  queue_.push_back(std::move(command));
  sendNext();
}

void LiveLink::sendNext() {
  if (queue_.empty() || sending_.running() != nullptr) return;
  sending_.submit(
      Job::Pace::follow,
      [path = nativePath(workspace_.scene().path), command = queue_.front()](Job::Context& /*context*/) {
        if (const auto* values = std::get_if<std::vector<Assignment>>(&command)) {
          storage::send_commands(path, *values);
        } else {
          storage::send_command(path, std::get<EntryCommand>(command));
        }
        return true;
      },
      [](bool /*sent*/) {});
  queue_.pop_front();
}

void LiveLink::forgetConfirmed() {
  const storage::HistoryPtr& history = workspace_.session().history();
  std::erase_if(unconfirmed_, [&](const Assignment& sent) {
    if (!history || !history->info.live) return true;
    for (const storage::TimedSetting& each : std::views::reverse(history->settings)) {
      if (each.change.origin == Origin::live && each.change.assignment.has_place_of(sent)) {
        return each.change.assignment == sent;
      }
    }
    return false;
  });
}

}  // namespace jitscope::views
