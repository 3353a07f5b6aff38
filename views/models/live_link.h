#pragma once

#include <deque>
#include <variant>

#include "engine/policy/settings_store.h"
#include "views/models/workspace.h"

namespace jitscope::views {

/// Sends changes to the program that is recording the session, in order.
class LiveLink : public QObject {
  Q_OBJECT

 public:
  using Command = std::variant<std::vector<Assignment>, EntryCommand>;

  explicit LiveLink(Workspace& workspace);

  void send(Command command);
  /// Sent, but not yet seen in the session. Controls show these, or they would jump back for a moment.
  [[nodiscard]] const std::vector<Assignment>& unconfirmed() const { return unconfirmed_; }

 signals:
  void refused();

 private:
  void sendNext();
  void forgetConfirmed();

  Workspace& workspace_;
  std::deque<Command> queue_;
  std::vector<Assignment> unconfirmed_;
  Job sending_{tr("Waiting for the program")};
};

}  // namespace jitscope::views
