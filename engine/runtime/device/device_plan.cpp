#include "engine/runtime/device/device_plan.h"

#include <algorithm>
#include <set>

#include "engine/core/overloaded.h"
#include "engine/devices/registry.h"
#include "engine/runtime/device/accelerator.h"

namespace jitscope {
namespace {

using Action = DevicePlan::Action;
using ActionKind = Action::Kind;

class ActionBuilder {
 public:
  ActionBuilder(const Schedule& schedule, ActionKind kind) : schedule_(schedule), action_{.kind = kind} {}

  Action of(const Statement& statement) && {
    action_.statement = &statement;
    for (const Access* access : statement.memory_accesses()) add(access->buffer, access == &statement.result);
    return std::move(*this).of(statement.symbols());
  }

  Action of(const Kernel& kernel) && {
    add(kernel.body);
    return std::move(*this).of(kernel.symbols);
  }

  Action of(const std::vector<BufferId>& numbers) && {
    numbers_.insert(numbers.begin(), numbers.end());
    std::erase_if(numbers_, [&](BufferId buffer) { return schedule_.constants.contains(buffer); });
    action_.numbers.assign(numbers_.begin(), numbers_.end());
    action_.arrays.assign(arrays_.begin(), arrays_.end());
    action_.written.assign(written_.begin(), written_.end());
    action_.waits = (action_.kind != ActionKind::launch && !arrays_.empty()) ||
                    std::ranges::any_of(
                        numbers_, [&](BufferId each) { return !schedule_.buffers[each].is_passed_by_value; });
    return std::move(action_);
  }

 private:
  void add(BufferId buffer, bool is_written) {
    if (schedule_.buffers[buffer].storage == Storage::scratch) return;
    if (schedule_.buffers[buffer].is_passed_by_value) {
      numbers_.insert(buffer);
      return;
    }
    arrays_.insert(buffer);
    if (is_written) written_.insert(buffer);
  }

  void add(const std::vector<Instruction>& body) {
    using Kind = Instruction::Kind;
    for (const Instruction& step : body) {
      const bool writes = step.kind == Kind::store || step.kind == Kind::accumulate;
      if (writes || step.kind == Kind::load) add(step.access.buffer, writes);
      add(step.body);
    }
  }

  const Schedule& schedule_;
  Action action_;
  std::set<BufferId> numbers_;
  std::set<BufferId> arrays_;
  std::set<BufferId> written_;
};

Action action_of(const Schedule& schedule, const Task& task) {
  const auto as = [&](ActionKind kind) { return ActionBuilder(schedule, kind); };
  if (const auto* launch = std::get_if<task::Launch>(&task)) {
    return as(ActionKind::launch).of(schedule.kernels[launch->kernel]);
  }
  if (const auto* statement = std::get_if<Statement>(&task)) {
    return as(statement->refusal.empty() ? ActionKind::launch : ActionKind::on_host).of(*statement);
  }
  return as(ActionKind::reserve).of(schedule.buffers_of(task));
}

std::vector<Action> actions_of(const Schedule& schedule, const Schedule::Block& block) {
  std::vector<Action> actions;
  const Overloaded add{
      [&](const Statement& scalar) {
        actions.push_back(ActionBuilder(schedule, ActionKind::scalar).of(scalar));
      },
      [&](const Test& test) {
        actions.push_back(ActionBuilder(schedule, ActionKind::test).of(std::vector{test.condition}));
        actions.back().test = &test;
      },
      [&](const TaskRange& range) {
        for (uint32_t task = range.first; task < range.end; ++task) {
          actions.push_back(action_of(schedule, schedule.tasks[task]));
          actions.back().task = task;
        }
      },
  };
  for (const Schedule::Step& step : block.steps) std::visit(add, step);
  std::set<BufferId> used_later;
  for (size_t position = actions.size(); position-- > 0;) {
    Action& action = actions[position];
    for (const BufferId buffer : action.arrays) {
      if (used_later.insert(buffer).second && schedule.buffers[buffer].storage == Storage::temporary) {
        action.last_uses.push_back(buffer);
      }
    }
    used_later.insert(action.numbers.begin(), action.numbers.end());
  }
  return actions;
}

}  // namespace

DevicePlan::DevicePlan(const Schedule& schedule, Target target)
    : schedule_(schedule),
      device_(target.device),
      replays_(!target.is_op_by_op),
      program_(driver_of(device_).compile(schedule, target.is_op_by_op)) {
  for (const Schedule::Block& block : schedule.blocks) blocks_.push_back(actions_of(schedule, block));
}

DevicePlan::~DevicePlan() {
  if (is_lost_to_fork(device_)) {
    // Its destructor would call the vendor's library.
    [[maybe_unused]] const DeviceProgram* const abandoned = program_.release();
  } else if (accelerator_ != nullptr) {
    accelerator_->forget(*program_);
  }
}

}  // namespace jitscope
