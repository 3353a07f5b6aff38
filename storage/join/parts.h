#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/settings/settings.h"
#include "storage/format/session_file.h"

namespace jitscope::storage {

/// What the children of a recorded process write: a session each, in the folder SESSION.parts. A file there
/// belongs to the session whose id its name starts with.
class Parts {
 public:
  Parts(const std::filesystem::path& session, std::string session_id);

  /// Makes the folder. Throws UserError if it cannot.
  [[nodiscard]] std::filesystem::path new_path(const std::string& part_id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<std::filesystem::path> list() const;
  /// Those that `session` does not hold yet.
  [[nodiscard]] static std::vector<std::filesystem::path> unjoined(std::vector<std::filesystem::path> parts,
                                                                   const SessionInfo& session);
  [[nodiscard]] std::vector<std::filesystem::path> list_live() const;
  [[nodiscard]] bool is_any_live() const { return !list_live().empty(); }
  /// False only if each one's recorder is shown to have ended.
  [[nodiscard]] bool may_any_be_recorded() const;
  [[nodiscard]] static std::string id_of(const std::filesystem::path& part);

  /// Leaves the live changes so far for children that have yet to start.
  void publish_live_settings() const;
  [[nodiscard]] std::vector<Assignment> live_settings() const;

  /// Joins them into the session in one transaction, and removes them. It does nothing while one may
  /// be recorded, or if the session is detached. Throws UserError, and then they stay.
  void fold_into(Database& session) const;
  /// Those whose recorders are shown to have ended.
  void remove() const;

 private:
  [[nodiscard]] std::filesystem::path settings_path() const;
  void make_folder() const;
  void remove(const std::vector<std::filesystem::path>& parts) const;

  std::filesystem::path folder_;
  std::string prefix_;
};

}  // namespace jitscope::storage
