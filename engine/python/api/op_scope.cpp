#include "engine/python/api/op_scope.h"

#include <utility>

#include "engine/policy/settings_store.h"

namespace jitscope::python {

const Settings& global_settings() {
  static const SettingsStore& store = SettingsStore::shared();
  static uint64_t version = 0;
  static Settings settings;
  if (const uint64_t now = store.version(); std::exchange(version, now) != now) {
    settings = resolve_settings(store.changes(), "", "");
  }
  return settings;
}

}  // namespace jitscope::python
