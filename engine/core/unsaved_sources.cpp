#include "engine/core/unsaved_sources.h"

#include <pthread.h>

#include <map>
#include <mutex>
#include <utility>

namespace jitscope {
namespace {

struct UnsavedSources {
  std::mutex mutex;
  std::map<std::string, std::string> texts;
};

/// Never destroyed, because a recording may end after the statics have.
UnsavedSources& unsaved_sources() {
  static UnsavedSources* const sources = [] {
    const auto unlock = [] { unsaved_sources().mutex.unlock(); };
    pthread_atfork([] { unsaved_sources().mutex.lock(); }, unlock, unlock);
    return new UnsavedSources;
  }();
  return *sources;
}

/// A fork must not find the recorder's thread in the middle of making them.
[[maybe_unused]] const UnsavedSources& made_at_load = unsaved_sources();

}  // namespace

void keep_unsaved_source(const std::string& file, std::string text) {
  const std::scoped_lock lock(unsaved_sources().mutex);
  unsaved_sources().texts[file] = std::move(text);
}

std::optional<std::string> find_unsaved_source(const std::string& file) {
  const std::scoped_lock lock(unsaved_sources().mutex);
  const auto found = unsaved_sources().texts.find(file);
  return found == unsaved_sources().texts.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace jitscope
