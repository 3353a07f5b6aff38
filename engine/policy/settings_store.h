#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/policy/settings.h"

namespace jitscope {

/// Who set a value. Within a scope, a later one in this list wins.
enum class Origin : uint8_t { environment, program, command_line, live };

std::string_view name_of(Origin origin);

struct SettingChange {
  Assignment assignment;
  Origin origin = Origin::program;
};

/// Whether an Assignment's `function` applies to this function.
bool scope_covers(std::string_view scope, std::string_view module, std::string_view function);

/// The settings that `changes`, oldest first, give one function. `own` is what its decorator set.
Settings resolve_settings(std::vector<SettingChange> changes, std::string_view module,
                          std::string_view function, const std::vector<Assignment>& own = {});

/// The JITSCOPE_ variables, such as JITSCOPE_ADJ_COEF. Throws UserError if one is invalid.
std::vector<Assignment> assignments_from_environment();

/// Every value set so far. Any thread may use it.
class SettingsStore {
 public:
  static SettingsStore& shared();

  /// Takes effect for all of `assignments` at once, and is recorded.
  void assign(const std::vector<Assignment>& assignments, Origin origin);
  [[nodiscard]] std::vector<SettingChange> changes() const;
  /// Differs after every change, and is never 0.
  [[nodiscard]] uint64_t version() const { return version_.load(std::memory_order_relaxed); }

 private:
  mutable std::mutex mutex_;
  std::vector<SettingChange> changes_;
  std::atomic<uint64_t> version_ = 1;
};

}  // namespace jitscope
