#pragma once

#include <set>

#include "engine/records/event_log.h"
#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Describes in a session the devices that its program uses. It asks about no other, so a program that stays
/// on the CPU loads no vendor's library.
class DeviceKeeper {
 public:
  void note(const EventBatch& batch);
  /// Those that are new.
  void write(Database& session);

 private:
  std::set<Device> seen_{Device()};
  std::set<Device> written_;
};

}  // namespace jitscope::storage
