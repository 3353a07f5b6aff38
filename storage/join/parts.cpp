#include "storage/join/parts.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <set>
#include <utility>

#include "engine/policy/settings_store.h"
#include "storage/format/journal_codec.h"
#include "storage/format/session_access.h"
#include "storage/join/joiner.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".jitscope";

bool is_live(const fs::path& part) {
  try {
    Database session = open_session(part);
    return read_session_info(session).live;
  } catch (const DatabaseError& error) {
    return error.is_busy();
  } catch (const UserError&) {
    return false;
  }
}

bool may_be_written(const fs::path& part) {
  try {
    return may_be_recorded(part);
  } catch (const UserError&) {
    return access(part.c_str(), F_OK) == 0 || errno != ENOENT;
  }
}

/// What a child that was killed while it made its part has left. It holds no calls, and a child that was only
/// slow makes another.
bool is_stale_draft(const fs::path& file) {
  constexpr std::chrono::seconds longest_making{30};
  std::error_code error;
  return file.stem().extension() == extension &&
         fs::last_write_time(file, error) + longest_making < fs::file_time_type::clock::now();
}

}  // namespace

Parts::Parts(const fs::path& session, std::string session_id)
    : folder_(parts_folder_of(session)), prefix_(std::move(session_id) + "-") {
  // The id comes from a file, and must not lead out of the folder.
  std::ranges::replace(prefix_, '/', '_');
}

void Parts::make_folder() const {
  if (mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw UserError(fmt::format("cannot make the folder {}: {}", folder_.string(), std::strerror(errno)));
  }
}

fs::path Parts::new_path(const std::string& part_id) const {
  make_folder();
  return folder_ / fmt::format("{}{}-{}{}", prefix_, now_since_1970_ns(), part_id, extension);
}

std::string Parts::id_of(const fs::path& part) {
  const std::string name = part.stem().string();
  return name.substr(name.rfind('-') + 1);
}

std::vector<fs::path> Parts::list() const {
  std::vector<fs::path> parts;
  std::error_code error;
  for (fs::directory_iterator next(folder_, error), end; !error && next != end; next.increment(error)) {
    const std::string name = next->path().filename().string();
    if (name.starts_with(prefix_) && name.ends_with(extension)) parts.push_back(next->path());
  }
  std::ranges::sort(parts);
  return parts;
}

std::vector<fs::path> Parts::unjoined(std::vector<fs::path> parts, const SessionInfo& session) {
  std::set<std::string_view> joined;
  for (const ProcessInfo& process : session.processes) joined.insert(process.recording);
  std::erase_if(parts, [&](const fs::path& part) { return joined.contains(id_of(part)); });
  return parts;
}

std::vector<fs::path> Parts::list_live() const {
  std::vector<fs::path> parts = list();
  std::erase_if(parts, std::not_fn(is_live));
  return parts;
}

bool Parts::may_any_be_recorded() const { return std::ranges::any_of(list(), may_be_written); }

fs::path Parts::settings_path() const { return folder_ / (prefix_ + "settings"); }

void Parts::publish_live_settings() const {
  input::Configured live{SettingsStore::shared().changes()};
  std::erase_if(live.changes, [](const SettingChange& change) { return change.origin != Origin::live; });
  if (live.changes.empty()) return;
  make_folder();
  const std::string draft = settings_path().string() + ".new";
  std::error_code error;
  if (std::ofstream file(draft, std::ios::binary); file << encode_input(live, {}) << std::flush) {
    fs::rename(draft, settings_path(), error);
  }
  fs::remove(draft, error);
}

std::vector<Assignment> Parts::live_settings() const {
  std::ifstream file(settings_path(), std::ios::binary);
  const std::string packed(std::istreambuf_iterator<char>(file), {});
  if (packed.empty()) return {};
  const Input live = decode_input(kind_of(input::Configured{}), packed, {});
  std::vector<Assignment> assignments;
  for (const SettingChange& change : std::get<input::Configured>(live).changes) {
    assignments.push_back(change.assignment);
  }
  return assignments;
}

void Parts::fold_into(Database& session) const {
  if (session.state.is_detached) return;
  // Listed first, so that a child that starts meanwhile keeps its part.
  const std::vector<fs::path> parts = list();
  if (may_any_be_recorded()) return;
  if (!parts.empty()) {
    // The commit must have reached the disk before the only other copy goes.
    session.execute("PRAGMA synchronous = FULL");
    session.write_atomically([&] {
      // Under the lock, because a reader may be folding them too.
      const SessionInfo info = read_session_info(session);
      Joiner joiner(session);
      for (const fs::path& path : unjoined(parts, info)) {
        if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) continue;
        Database part = open_session(path);
        joiner.add(part);
      }
      joiner.finish();
    });
  }
  remove(parts);
}

void Parts::remove() const {
  std::vector<fs::path> ended = list();
  std::erase_if(ended, may_be_written);
  remove(ended);
}

void Parts::remove(const std::vector<fs::path>& parts) const {
  for (const fs::path& part : parts) {
    for (const char* suffix : {"", "-wal", "-shm"}) unlink((part.string() + suffix).c_str());
  }
  std::error_code error;
  for (fs::directory_iterator next(folder_, error), end; !error && next != end; next.increment(error)) {
    if (next->path().filename().string().starts_with(prefix_) && is_stale_draft(*next)) {
      unlink(next->path().c_str());
    }
  }
  unlink(settings_path().c_str());
  rmdir(folder_.c_str());
}

}  // namespace jitscope::storage
