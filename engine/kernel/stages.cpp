#include "engine/kernel/stages.h"

#include <algorithm>
#include <utility>

namespace jitscope {
namespace {

/// What the statements that are being moved forward read and write.
struct Needs {
  std::set<BufferId> read;
  std::set<BufferId> written;

  void add(const Statement& statement) {
    for (const Access* access : statement.memory_accesses()) {
      (access == &statement.result ? written : read).insert(access->buffer);
    }
  }

  [[nodiscard]] bool must_follow(const Statement& earlier) const {
    return read.contains(earlier.result.buffer) ||
           std::ranges::any_of(earlier.memory_accesses(),
                               [&](const Access* access) { return written.contains(access->buffer); });
  }
};

/// Takes out of `waiting` whatever has to come first.
std::vector<Statement> take_needed(std::vector<Statement>& waiting, Needs needs) {
  std::vector<bool> is_needed(waiting.size());
  for (size_t position = waiting.size(); position-- > 0;) {
    is_needed[position] = needs.must_follow(waiting[position]);
    if (is_needed[position]) needs.add(waiting[position]);
  }
  std::vector<Statement> taken;
  std::vector<Statement> left;
  for (size_t position = 0; position < waiting.size(); ++position) {
    (is_needed[position] ? taken : left).push_back(std::move(waiting[position]));
  }
  waiting = std::move(left);
  return taken;
}

}  // namespace

std::vector<Stage> split_into_stages(LoweredBlock block, const std::set<BufferId>& symbols) {
  std::vector<Stage> stages;
  std::vector<Statement> waiting;
  for (auto& step : block) {
    if (const auto* test = std::get_if<Test>(&step)) {
      Needs needs{.read = {test->kept.begin(), test->kept.end()}};
      needs.read.insert(test->condition);
      stages.push_back({take_needed(waiting, std::move(needs)), *test});
      continue;
    }
    const BufferId result = waiting.emplace_back(std::move(std::get<Statement>(step))).result.buffer;
    if (symbols.contains(result)) stages.push_back({take_needed(waiting, {.read = {result}}), std::nullopt});
  }
  stages.push_back({std::move(waiting), std::nullopt});
  return stages;
}

}  // namespace jitscope
