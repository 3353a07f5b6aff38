#include "engine/records/source_locations.h"

#include <map>
#include <mutex>
#include <utility>

#include "engine/core/fork.h"

namespace jitscope {
namespace {

struct SourceLocations {
  std::mutex mutex;
  std::map<std::string, SourceLocation> by_file;
};

/// Never destroyed, because a recording may end after the statics have.
SourceLocations& source_locations() {
  static SourceLocations* const sources = [] {
    const auto unlock = [] { source_locations().mutex.unlock(); };
    on_fork(ForkStage::source_locations, {[] { source_locations().mutex.lock(); }, unlock, unlock});
    return new SourceLocations;
  }();
  return *sources;
}

/// A fork must not find the recorder's thread in the middle of making them.
[[maybe_unused]] const SourceLocations& made_at_load = source_locations();

}  // namespace

void note_source_location(const std::string& file, SourceLocation location) {
  const std::scoped_lock lock(source_locations().mutex);
  source_locations().by_file[file] = std::move(location);
}

SourceLocation locate_source(const std::string& file) {
  const std::scoped_lock lock(source_locations().mutex);
  const auto found = source_locations().by_file.find(file);
  return found == source_locations().by_file.end() ? SourceLocation{file} : found->second;
}

}  // namespace jitscope
