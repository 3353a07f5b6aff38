#include "engine/kernel/stages.h"

#include <algorithm>
#include <map>
#include <utility>
#include "engine/graph/routine.h"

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
  std::vector<Test> postponed;
  const auto run_postponed = [&] {
    for (Test& test : std::exchange(postponed, {})) {
      stages.push_back({std::exchange(waiting, {}), std::move(test)});
    }
  };
  for (auto& step : block) {
    if (auto* test = std::get_if<Test>(&step)) {
      if (test->may_wait) {
        postponed.push_back(std::move(*test));
        continue;
      }
      Needs needs{.read = {test->kept.begin(), test->kept.end()}};
      needs.read.insert(test->condition);
      stages.push_back({take_needed(waiting, std::move(needs)), *test});
      continue;
    }
    if (auto* call = std::get_if<HostCall>(&step)) {
      run_postponed();
      Needs needs{{call->read.begin(), call->read.end()}, {call->written.begin(), call->written.end()}};
      needs.read.insert(call->kept.begin(), call->kept.end());
      std::vector<Statement> before =
          call->routine->reaches_inputs ? std::exchange(waiting, {}) : take_needed(waiting, std::move(needs));
      stages.push_back({.statements = std::move(before), .call = std::move(*call)});
      continue;
    }
    if (std::get<Statement>(step).is_visible_store) run_postponed();
    const BufferId result = waiting.emplace_back(std::move(std::get<Statement>(step))).result.buffer;
    if (symbols.contains(result)) stages.push_back({take_needed(waiting, {.read = {result}}), std::nullopt});
  }
  run_postponed();
  stages.push_back({std::move(waiting), std::nullopt});
  return stages;
}

std::set<BufferId> symbols_of(const Graph& graph, const Lowered& lowered) {
  Values found;
  for (const Value& value : graph.values) append_symbols(value.layout, found);
  std::set<BufferId> symbols(found.begin(), found.end());
  for (const LoweredBlock& block : lowered.blocks) {
    for (const auto& step : block) {
      if (const auto* statement = std::get_if<Statement>(&step)) {
        for (const BufferId symbol : statement->symbols()) symbols.insert(symbol);
      }
    }
  }
  return symbols;
}

std::set<BufferId> shared_between(const std::vector<Stage>& stages) {
  std::map<BufferId, const Stage*> first_user;
  std::set<BufferId> shared;
  for (const Stage& stage : stages) {
    for (const Statement& statement : stage.statements) {
      for (const Access* access : statement.memory_accesses()) {
        if (first_user.try_emplace(access->buffer, &stage).first->second != &stage) {
          shared.insert(access->buffer);
        }
      }
    }
    if (stage.call) std::ranges::copy(stage.call->buffers(), std::inserter(shared, shared.end()));
  }
  return shared;
}

}  // namespace jitscope
