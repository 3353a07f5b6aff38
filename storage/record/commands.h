#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <set>
#include <vector>

#include "engine/devices/interface/device_info.h"
#include "engine/policy/settings_store.h"
#include "storage/sqlite/database.h"

/// Live changes travel through the session's `commands` table.
namespace jitscope::storage {

/// Returns once the recording program and its children have taken the values; they act from each function's
/// next call. Throws UserError, leaving nothing behind, if no program takes them or if it refuses one. Only
/// that program knows whether it has a device.
void send_commands(const std::filesystem::path& session, const std::vector<Assignment>& assignments);
/// The same for an entry, which one of them must hold. Its id is as a SessionReader in this process gives it.
void send_command(const std::filesystem::path& session, const EntryCommand& command);

/// The recorder's side.
class CommandTaker {
 public:
  /// Applies what is waiting, in order, and notes each outcome. Opening a device may take seconds, so another
  /// thread does that, and its command stays for a later call. `applied` runs before the sender hears of it.
  void take(Database& session, const std::function<void()>& applied);
  /// Waits for that thread, which must not be inside a vendor's library when the process ends.
  void finish() const;

 private:
  /// Empty while it waits for its devices.
  std::optional<std::string> outcome_of(Database& session, const std::vector<Assignment>& batch);

  std::set<Device> asked_;
  std::future<std::vector<DeviceInfo>> opened_;
};

}  // namespace jitscope::storage
