#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/policy/profile.h"
#include "engine/records/inputs.h"

namespace jitscope {

/// Throws UserError if they ask for a device that this process cannot run on.
void check_runnable(const std::vector<Assignment>& assignments);

/// The JITSCOPE_ variables, such as JITSCOPE_ADJ_COEF. Throws UserError if one is invalid.
std::vector<Assignment> assignments_from_environment();

/// Every value set so far, and the commands that wait for the policy. Any thread may use it.
class SettingsStore {
 public:
  static SettingsStore& shared();

  /// Takes effect for all of `assignments` at once, and is recorded.
  void assign(const std::vector<Assignment>& assignments, Origin origin);
  /// It takes the place of an earlier profile.
  void load(Profile profile);
  void command(EntryCommand command);
  /// It is called after each live change or command, on the thread that made it.
  void on_change(void (*listener)()) { listener_ = listener; }

  [[nodiscard]] std::vector<SettingChange> changes() const;
  /// Null if none is loaded.
  [[nodiscard]] std::shared_ptr<const Profile> profile() const;
  std::vector<EntryCommand> take_commands();
  /// Differs after every change, and is never 0.
  [[nodiscard]] uint64_t version() const { return version_.load(std::memory_order_relaxed); }

 private:
  void tell_listener() const;

  std::atomic<void (*)()> listener_ = nullptr;
  mutable std::mutex mutex_;
  std::vector<SettingChange> changes_;
  std::shared_ptr<const Profile> profile_;
  std::vector<EntryCommand> commands_;
  std::atomic<uint64_t> version_ = 1;
};

}  // namespace jitscope
