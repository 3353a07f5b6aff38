#include "views/models/scene.h"

#include <ranges>

namespace jitscope::views {

const storage::EntryLife* Scene::shownEntry() const {
  const storage::FunctionHistory* owner = selected();
  if (owner == nullptr) return nullptr;
  if (const storage::EntryLife* chosen = history->entry(entry);
      chosen != nullptr && chosen->function == function) {
    return chosen;
  }
  const storage::EntryLife* latest = nullptr;
  for (const size_t position : std::views::reverse(owner->entries)) {
    const storage::EntryLife& each = history->entries[position];
    if (each.added_ns > momentNs()) continue;
    if (each.compiled_ns <= momentNs()) return &each;
    if (latest == nullptr) latest = &each;
  }
  return latest;
}

Target targetOf(const storage::History& history, const StackFrame& line) {
  Target target{.file = line.file, .line = line.line};
  for (const storage::FunctionHistory& function : history.functions) {
    const bool isIts = function.stats.line == line.first_line && function.stats.file == line.file;
    if (isIts && line.name != "<module>") target.function = function.id;
  }
  return target;
}

Target targetOf(const storage::EntryLife& entry) {
  Target target{.function = entry.function,
                .entry = entry.id,
                .when = storage::Interval{entry.added_ns, entry.gone_ns}};
  if (!entry.miss.differences.empty()) {
    target.file = entry.miss.differences[0].file;
    target.line = entry.miss.differences[0].line;
  }
  return target;
}

}  // namespace jitscope::views
