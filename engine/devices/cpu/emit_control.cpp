#include "engine/devices/cpu/emit_control.h"

#include <fmt/format.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/cpu/error_checks.h"
#include "engine/devices/cpu/last_stores.h"
#include "engine/devices/cpu/scalar_map.h"
#include "engine/devices/cpu/stretched_loop.h"
#include "engine/devices/cpu/task_ranges.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// A guess, which only decides how often a loop looks at the clock.
constexpr int64_t ns_per_iteration = 4;
/// A loop with stretches is compiled two or three times over.
constexpr size_t most_steps_of_stretched_loop = 200;
constexpr size_t most_stretched_steps = 600;
/// Each that control code may start itself takes time to compile.
constexpr size_t most_short_tasks = 96;

class ControlEmitter {
 public:
  ControlEmitter(llvm::Function& function, const Schedule& schedule, const Host& host)
      : lanes_(function, host),
        ir_(lanes_.ir),
        schedule_(schedule),
        memory_(lanes_, schedule, function.getArg(0)),
        call_(memory_.call()),
        helpers_(lanes_, memory_),
        last_stores_(lanes_, schedule),
        errors_(lanes_),
        tasks_(lanes_, memory_, helpers_, schedule, [this](ExitId exit) { leave(exit); }) {}

  std::string emit(Effort effort) {
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) blocks_.push_back(lanes_.new_block());
    memory_.start_at(ir_.CreateBr(blocks_[0]));
    if (effort == Effort::full) choose_stretched_loops();
    const auto first_loop = std::ranges::find_if(
        schedule_.blocks, [](const auto& block) { return block.interruption.has_value(); });
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) {
      if (effort == Effort::full && std::cmp_equal(id, first_loop - schedule_.blocks.begin())) {
        tasks_.allow_short_tasks(most_short_tasks);
      }
      ir_.SetInsertPoint(blocks_[id]);
      emit_block(id);
    }
    std::string notes;
    for (auto& [head, loop] : stretched_) {
      const unsigned width =
          loop.emit(blocks_[head],
                    {[&](const auto& iteration) { emit_in_stretch(iteration); },
                     [&](Value* iterations) { spend_on(iterations); }, [&] { last_stores_.forget_all(); }});
      notes += fmt::format("  the loop at block {}: checked once for many iterations{}\n", head,
                           width == 1 ? "" : fmt::format(", and run {} at a time", width));
    }
    return notes;
  }

 private:
  void choose_stretched_loops() {
    size_t steps_left = most_stretched_steps;
    for (CountedLoop& loop : find_counted_loops(schedule_, most_steps_of_stretched_loop)) {
      if (loop.trends.size() > steps_left) continue;
      steps_left -= loop.trends.size();
      const BlockId head = loop.head();
      stretched_.try_emplace(head, lanes_, memory_, schedule_, std::move(loop));
    }
  }

  Value* address(const Access& access, Value* further) {
    if (iteration_ != nullptr) {
      if (const auto places = iteration_->stretch.addresses_of(access)) {
        return iteration_->stretch.at(*places, iteration_->number);
      }
    }
    Value* place = ir_.CreatePtrAdd(memory_.base(access.buffer), memory_.size(access.offset));
    return access.is_indirect ? ir_.CreatePtrAdd(place, further) : place;
  }

  [[nodiscard]] bool recurs(const Access& access) const {
    return iteration_ != nullptr && iteration_->recurrences.follows(access.buffer);
  }

  Value* read(const Access& access, Value* further) {
    if (llvm::AllocaInst* held = memory_.variable(access.buffer)) return lanes_.read(held);
    Value* place = address(access, further);
    return recurs(access) ? iteration_->recurrences.load(access, place) : last_stores_.load(access, place);
  }

  Value* read(const Operand& operand, Value* further) {
    if (operand.kind == Operand::Kind::constant) return lanes_.constant(operand.constant);
    return operand.kind == Operand::Kind::position ? memory_.size(operand.access.offset)
                                                   : read(operand.access, further);
  }

  void write(const Access& access, Value* value, Value* further = nullptr) {
    if (llvm::AllocaInst* held = memory_.variable(access.buffer)) {
      ir_.CreateStore(value, held);
    } else if (recurs(access)) {
      iteration_->recurrences.store(access, address(access, further), value);
    } else {
      last_stores_.store(access, address(access, further), value);
    }
  }

  void leave(ExitId exit) {
    llvm::BasicBlock*& known = exits_[exit];
    if (known == nullptr) {
      known = lanes_.new_block();
      const llvm::IRBuilderBase::InsertPointGuard back(ir_);
      ir_.SetInsertPoint(known);
      memory_.copy_to_memory(schedule_.exits[exit]);
      ir_.CreateRet(ir_.getInt64(exit));
    }
    ir_.CreateBr(known);
  }

  [[nodiscard]] bool is_foreseen(BufferId scalar) const {
    return iteration_ != nullptr && iteration_->loop.is_foreseen(scalar);
  }

  void write_foreseen(BufferId scalar) {
    memory_.write(scalar, iteration_->stretch.at(iteration_->stretch.line_of(scalar), iteration_->number));
  }

  void emit_step(const Statement& map) {
    if (is_foreseen(map.result.buffer)) return write_foreseen(map.result.buffer);
    llvm::SmallVector<Value*, 3> operands(map.operands.size());
    // Backwards, because an indirect access needs the last one.
    for (size_t position = operands.size(); position-- > 0;) {
      operands[position] = read(map.operands[position], operands.back());
    }
    Value* result = emit_scalar_map(lanes_, map, operands, false);
    write(map.result, result, operands.back());
    // A branch on the processor's overflow flag is quicker than keeping it, but takes longer to compile.
    const bool goes_alone =
        map.can_warn && (!has_cheap_test(map) || (iteration_ != nullptr && is_integer(map.result.dtype)));
    // Another op may be one of several with the same site, which warn together.
    const bool commits = may_commit_ && goes_alone && is_integer(map.result.dtype);
    if (goes_alone) check_for_errors(commits);
    errors_.add(map, operands, result, memory_.variable(map.result.buffer) != nullptr);
    if (goes_alone || errors_.is_due()) check_for_errors(commits);
  }

  /// A failed check needs none of this, since Python then redoes the block.
  void check_for_errors(bool commits = false) {
    if (errors_.empty()) return;
    may_have_noted_ = may_have_noted_ || !commits;
    // Other work leaves flags behind, so the ops are done again from a clean start.
    const auto do_again = [&] {
      helpers_.clear_flags();
      errors_.emit_again([&](SiteId site) {
        helpers_.call_rarely(memory_.pointer_field(offsetof(ControlCall, note_errors)),
                             {call_, ir_.getInt32(site)});
      });
      if (commits) commit_errors();
    };
    lanes_.emit_rarely(errors_.emit_test(), [&] {
      if (iteration_ == nullptr || !errors_.has_closer_test()) return do_again();
      lanes_.emit_rarely(errors_.emit_closer_test(), do_again);
    });
    errors_.clear();
  }

  void commit_errors() {
    helpers_.call_rarely(memory_.pointer_field(offsetof(ControlCall, commit_errors)), {call_});
  }

  void emit_step(const Test& test) {
    if (is_foreseen(test.condition)) return;
    lanes_.emit_rarely(ir_.CreateNot(memory_.read(test.condition)), [&] { leave(test.exit); });
  }

  void emit_step(const TaskRange& range) {
    check_for_errors();
    tasks_.emit(range);
    last_stores_.forget_all();
    may_have_noted_ = true;
  }

  void spend_on(Value* iterations) {
    helpers_.spend(ir_.CreateMul(iterations, ir_.getInt64(ns_per_iteration)));
  }

  void emit_poll(uint32_t head, ExitId interruption) {
    lanes_.emit_rarely(helpers_.spend(ir_.getInt64(ns_per_iteration)), [&] {
      helpers_.put_off_poll();
      last_stores_.forget_all();
      lanes_.emit_rarely(
          ir_.CreateIsNotNull(helpers_.ask(offsetof(ControlCall, poll), {call_, ir_.getInt32(head)})),
          [&] { leave(interruption); });
    });
  }

  void exchange_memory(const Values& parameters, const Values& arguments) {
    std::vector<std::pair<ValueId, Value*>> taken;
    for (const auto& [taker, giver] : memory_moves(parameters, arguments)) {
      taken.emplace_back(taker, memory_.base(giver));
    }
    for (const auto& [taker, memory] : taken) ir_.CreateStore(memory, memory_.table_entry(taker));
  }

  llvm::BasicBlock* general_way_to(BlockId target) {
    const auto loop = stretched_.find(target);
    return loop == stretched_.end() ? blocks_[target] : loop->second.head_from(block_);
  }

  llvm::BasicBlock* way_to(BlockId target) {
    if (iteration_ == nullptr) return general_way_to(target);
    if (target == iteration_->loop.head()) return iteration_->next;
    if (iteration_->loop.has_block(target)) return stretch_blocks_.at(target);
    llvm::BasicBlock* way_out = lanes_.new_block();
    const llvm::IRBuilderBase::InsertPointGuard back(ir_);
    ir_.SetInsertPoint(way_out);
    spend_on(iteration_->number);
    stretched_.at(iteration_->loop.head()).emit_note_of_length(iteration_->number);
    ir_.CreateBr(general_way_to(target));
    return way_out;
  }

  void emit_in_stretch(const StretchedLoop::Iteration& iteration) {
    iteration_ = &iteration;
    for (const auto& [counter, step] : iteration.loop.counters) write_foreseen(counter);
    for (const BlockId id : iteration.loop.blocks) stretch_blocks_[id] = lanes_.new_block();
    ir_.CreateBr(stretch_blocks_[iteration.loop.head()]);
    for (const BlockId id : iteration.loop.blocks) {
      ir_.SetInsertPoint(stretch_blocks_[id]);
      emit_block(id);
    }
    iteration_ = nullptr;
  }

  void emit_end(const Jump& jump) {
    const Carried& parameters = schedule_.blocks[jump.target].parameters;
    std::vector<Value*> scalars;
    for (const ValueId argument : jump.arguments.scalars) scalars.push_back(memory_.read(argument));
    for (size_t position = 0; position < scalars.size(); ++position) {
      const ValueId parameter = parameters.scalars[position];
      write({parameter, schedule_.dtypes[parameter]}, scalars[position]);
    }
    exchange_memory(parameters.arrays, jump.arguments.arrays);
    ir_.CreateBr(way_to(jump.target));
  }

  void emit_end(const Branch& branch) {
    if (is_foreseen(branch.condition) && iteration_->loop.is_left_by(branch)) {
      ir_.CreateBr(way_to(iteration_->loop.has_block(branch.if_true) ? branch.if_true : branch.if_false));
      return;
    }
    llvm::BasicBlock* if_true = way_to(branch.if_true);
    ir_.CreateCondBr(memory_.read(branch.condition), if_true, way_to(branch.if_false));
  }

  void emit_end(const Leave& end) { leave(end.exit); }

  void emit_block(uint32_t id) {
    const Schedule::Block& block = schedule_.blocks[id];
    may_have_noted_ = false;
    block_ = id;
    if (block.interruption && iteration_ == nullptr) emit_poll(id, *block.interruption);
    const auto may_leave = [&](const Schedule::Step& step) {
      const auto* test = std::get_if<Test>(&step);
      return test != nullptr ? !is_foreseen(test->condition) : std::holds_alternative<TaskRange>(step);
    };
    may_commit_ = iteration_ != nullptr && std::ranges::none_of(block.steps, may_leave);
    for (const Schedule::Step& step : block.steps) {
      std::visit([&](const auto& each) { emit_step(each); }, step);
    }
    check_for_errors(!may_have_noted_);
    if (block.can_warn && may_have_noted_) {
      lanes_.emit_rarely(helpers_.has_errors(), [&] { commit_errors(); });
    }
    for (const BlockId inside : block.outdates) tasks_.outdate(inside);
    if (block.counter) memory_.count(*block.counter, ir_.getInt64(1));
    std::visit([&](const auto& end) { emit_end(end); }, block.terminator);
  }

  Lanes lanes_;
  llvm::IRBuilder<>& ir_;
  const Schedule& schedule_;
  ControlMemory memory_;
  Value* call_;
  ControlHelpers helpers_;
  LastStores last_stores_;
  ErrorChecks errors_;
  TaskRanges tasks_;
  /// Whether errors of this block may be waiting for its end.
  bool may_have_noted_ = false;
  /// Whether they need not wait, since nothing can send Python back over this block.
  bool may_commit_ = false;
  /// The block that is being written, and its iteration if that is in a stretch.
  BlockId block_ = 0;
  const StretchedLoop::Iteration* iteration_ = nullptr;
  std::map<BlockId, StretchedLoop> stretched_;
  std::map<BlockId, llvm::BasicBlock*> stretch_blocks_;
  std::vector<llvm::BasicBlock*> blocks_;
  std::map<ExitId, llvm::BasicBlock*> exits_;
};

}  // namespace

std::string emit_control(llvm::Module& module, const std::string& name, const Schedule& schedule,
                         Effort effort, const Host& host) {
  std::string notes;
  emit_function(
      module, name, llvm::Type::getInt64Ty(module.getContext()), 1, host,
      [&](llvm::Function& function) { notes = ControlEmitter(function, schedule, host).emit(effort); });
  return notes;
}

}  // namespace jitscope::cpu
