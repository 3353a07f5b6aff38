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

namespace jitscope {

/// Who set a value. Within a scope, a later one in this list wins.
enum class Origin : uint8_t { profile, environment, program, command_line, live };

std::string_view name_of(Origin origin);

struct SettingChange {
  Assignment assignment;
  Origin origin = Origin::program;

  bool operator==(const SettingChange&) const = default;
};

struct EntryCommand {
  enum class Action : uint8_t { pin, unpin, evict };

  Action action = Action::pin;
  EntryId entry = 0;
};

std::string_view name_of(EntryCommand::Action action);

/// Whether an Assignment's `function` applies to this function.
bool scope_covers(std::string_view scope, std::string_view module, std::string_view function);

/// The settings that `changes`, oldest first, give one function. `own` is what its decorator set, and
/// `advised` what a profile has for it. They are those `on` that device, or else on the first that is named.
Settings resolve_settings(std::vector<SettingChange> changes, std::string_view module,
                          std::string_view function, const std::vector<Assignment>& own = {},
                          const std::vector<Assignment>& advised = {},
                          std::optional<Device> on = std::nullopt);

/// Replaces what has the same origin and place.
void add_changes(std::vector<SettingChange>& changes, const std::vector<Assignment>& assignments,
                 Origin origin);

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
