#include "engine/devices/cpu/emit_control.h"

#include <fmt/format.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>
#include <map>

#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/cpu/error_checks.h"
#include "engine/devices/cpu/last_stores.h"
#include "engine/devices/cpu/scalar_map.h"
#include "engine/devices/cpu/short_tasks.h"
#include "engine/devices/cpu/stretched_loop.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// Both are guesses, which only decide how often a loop looks at the clock.
constexpr int64_t ns_between_polls = 50'000;
constexpr int64_t ns_per_iteration = 4;
/// A loop with stretches is compiled two or three times over.
constexpr size_t most_steps_of_stretched_loop = 200;
constexpr size_t most_stretched_steps = 600;
/// Each that control code may start itself takes time to compile.
constexpr size_t most_short_tasks = 96;

void clear_flags() { take_float_flags(); }

llvm::SmallVector<llvm::Type*> types_of(llvm::ArrayRef<Value*> values) {
  return llvm::map_to_vector(values, [](const Value* value) { return value->getType(); });
}

class ControlEmitter {
 public:
  ControlEmitter(llvm::Function& function, const Schedule& schedule, const Host& host)
      : lanes_(function, host),
        ir_(lanes_.ir),
        function_(function),
        schedule_(schedule),
        memory_(lanes_, schedule, function.getArg(0)),
        call_(memory_.call()),
        until_poll_(lanes_.variable(ir_.getInt64Ty())),
        last_stores_(lanes_, schedule),
        errors_(lanes_),
        short_tasks_(lanes_, memory_, schedule,
                     [this](size_t offset, auto arguments) { end_if_failed(ask(offset, arguments)); }) {}

  std::string emit(Effort effort) {
    if (effort == Effort::full) short_tasks_left_ = most_short_tasks;
    ir_.CreateStore(ir_.getInt64(ns_between_polls), until_poll_);
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) blocks_.push_back(lanes_.new_block());
    memory_.start_at(ir_.CreateBr(blocks_[0]));
    if (effort == Effort::full) choose_stretched_loops();
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) {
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

  Value* helper(size_t offset) { return memory_.pointer_field(offset); }

  Value* ask(size_t helper_offset, llvm::ArrayRef<Value*> arguments) {
    return ir_.CreateCall(llvm::FunctionType::get(ir_.getInt64Ty(), types_of(arguments), false),
                          helper(helper_offset), arguments);
  }

  /// Goes through a function that keeps every register. The values that live across a rare call then stay in
  /// theirs; moving them aside around each one would take LLVM quadratic time.
  void call_rarely(Value* callee, llvm::ArrayRef<Value*> arguments) {
    llvm::SmallVector<llvm::Type*> types = types_of(arguments);
    llvm::FunctionType* signature = llvm::FunctionType::get(ir_.getVoidTy(), types, false);
    llvm::Function*& keeper = register_keepers_[signature];
    if (keeper == nullptr) {
      types.push_back(ir_.getPtrTy());
      keeper = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), types, false),
                                      llvm::Function::PrivateLinkage, "", function_.getParent());
      keeper->setCallingConv(llvm::CallingConv::PreserveAll);
      keeper->setDoesNotThrow();
      llvm::IRBuilder<> inside(llvm::BasicBlock::Create(ir_.getContext(), "", keeper));
      llvm::SmallVector<Value*> passed(llvm::make_pointer_range(keeper->args()));
      Value* target = passed.pop_back_val();
      inside.CreateCall(signature, target, passed);
      inside.CreateRetVoid();
    }
    llvm::SmallVector<Value*> all(arguments);
    all.push_back(callee);
    ir_.CreateCall(keeper, all)->setCallingConv(keeper->getCallingConv());
  }

  /// The body goes out of line. It may end its last block itself.
  void emit_rarely(Value* condition, const std::function<void()>& body) {
    llvm::BasicBlock* inside = lanes_.new_block();
    llvm::BasicBlock* after = lanes_.new_block();
    ir_.CreateCondBr(condition, inside, after,
                     llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
    ir_.SetInsertPoint(inside);
    body();
    if (ir_.GetInsertBlock()->getTerminator() == nullptr) ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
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
      call_rarely(lanes_.address_of(reinterpret_cast<void*>(clear_flags)), {});
      errors_.emit_again([&](SiteId site) {
        call_rarely(helper(offsetof(ControlCall, note_errors)), {call_, ir_.getInt32(site)});
      });
      if (commits) commit_errors();
    };
    emit_rarely(errors_.emit_test(), [&] {
      iteration_ != nullptr&& errors_.has_closer_test() ? emit_rarely(errors_.emit_closer_test(), do_again)
                                                        : do_again();
    });
    errors_.clear();
  }

  void commit_errors() { call_rarely(helper(offsetof(ControlCall, commit_errors)), {call_}); }

  void emit_step(const Test& test) {
    if (is_foreseen(test.condition)) return;
    emit_rarely(ir_.CreateNot(memory_.read(test.condition)), [&] { leave(test.exit); });
  }

  /// The epoch in which the range last ran without a warning, or -1.
  llvm::AllocaInst* last_run_of(const TaskRange& range) {
    llvm::AllocaInst*& cell = last_runs_[range.first];
    if (cell == nullptr) cell = memory_.new_cell(ir_.getInt64(-1));
    return cell;
  }

  Value* has_errors() {
    return ir_.CreateIsNotNull(
        ir_.CreateLoad(ir_.getInt8Ty(), memory_.field(offsetof(ControlCall, has_errors))));
  }

  void emit_step(const TaskRange& range) {
    check_for_errors();
    if (!range.is_invariant) return emit_range(range);
    Value* epoch = ir_.CreateLoad(ir_.getInt64Ty(), memory_.field(offsetof(ControlCall, epoch)));
    lanes_.emit_if(ir_.CreateICmpNE(lanes_.read(last_run_of(range)), epoch), [&] {
      emit_range(range);
      // Python would warn in every iteration.
      Value* must_repeat = ir_.CreateOr(has_errors(), ir_.CreateIsNull(epoch));
      ir_.CreateStore(ir_.CreateSelect(must_repeat, ir_.getInt64(-1), epoch), last_run_of(range));
    });
  }

  void outdate(BlockId block) {
    for (const Schedule::Step& step : schedule_.blocks[block].steps) {
      const auto* range = std::get_if<TaskRange>(&step);
      if (range != nullptr && range->is_invariant) ir_.CreateStore(ir_.getInt64(-1), last_run_of(*range));
    }
  }

  void emit_range(const TaskRange& range) {
    for (uint32_t index = range.first; index < range.end; ++index) {
      memory_.copy_to_memory(schedule_.buffers_of(schedule_.tasks[index]));
    }
    const bool looks_for_short = may_repeat_ && range.end - range.first <= short_tasks_left_;
    const auto may_be_short = [&](uint32_t task) {
      return looks_for_short && short_tasks_.may_be_short(task);
    };
    for (uint32_t first = range.first, end = first; first < range.end; first = end) {
      while (end < range.end && may_be_short(end) == may_be_short(first)) ++end;
      if (may_be_short(first)) {
        emit_short_tasks(first, end);
      } else {
        emit_tasks({first, end, end == range.end ? range.exit : std::nullopt});
      }
    }
    last_stores_.forget_all();
    may_have_noted_ = true;
  }

  void end_if_failed(Value* answer) {
    emit_rarely(ir_.CreateICmpEQ(answer, ir_.getInt64(ControlCall::failed)), [&] { ir_.CreateRet(answer); });
  }

  void emit_tasks(const TaskRange& range) {
    Value* taken_ns =
        ask(offsetof(ControlCall, run_tasks), {call_, ir_.getInt32(range.first), ir_.getInt32(range.end)});
    end_if_failed(taken_ns);
    if (range.exit) {
      emit_rarely(ir_.CreateICmpEQ(taken_ns, ir_.getInt64(ControlCall::declined)),
                  [&] { leave(*range.exit); });
    }
    spend(taken_ns);
  }

  void emit_short_tasks(uint32_t first, uint32_t end) {
    short_tasks_left_ -= end - first;
    const ShortTasks::Estimate estimate = short_tasks_.emit_estimate(first, end);
    llvm::BasicBlock* after = lanes_.new_block();
    emit_rarely(ir_.CreateNot(estimate.is_short), [&] {
      emit_tasks({first, end});
      ir_.CreateBr(after);
    });
    short_tasks_.emit(first, end);
    spend(estimate.ns);
    ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
  }

  Value* spend(Value* nanoseconds) {
    Value* left = ir_.CreateSub(ir_.CreateLoad(ir_.getInt64Ty(), until_poll_), nanoseconds);
    ir_.CreateStore(left, until_poll_);
    return left;
  }

  void spend_on(Value* iterations) { spend(ir_.CreateMul(iterations, ir_.getInt64(ns_per_iteration))); }

  void emit_poll(uint32_t head, ExitId interruption) {
    emit_rarely(ir_.CreateIsNeg(spend(ir_.getInt64(ns_per_iteration))), [&] {
      ir_.CreateStore(ir_.getInt64(ns_between_polls), until_poll_);
      last_stores_.forget_all();
      emit_rarely(ir_.CreateIsNotNull(ask(offsetof(ControlCall, poll), {call_, ir_.getInt32(head)})),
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
    may_repeat_ = may_repeat_ || block.interruption;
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
      emit_rarely(has_errors(), [&] { commit_errors(); });
    }
    for (const BlockId inside : block.outdates) outdate(inside);
    if (block.counter) memory_.count(*block.counter, ir_.getInt64(1));
    std::visit([&](const auto& end) { emit_end(end); }, block.terminator);
  }

  Lanes lanes_;
  llvm::IRBuilder<>& ir_;
  llvm::Function& function_;
  const Schedule& schedule_;
  ControlMemory memory_;
  Value* call_;
  llvm::AllocaInst* until_poll_;
  LastStores last_stores_;
  ErrorChecks errors_;
  ShortTasks short_tasks_;
  /// Whether a loop has begun in the blocks so far.
  bool may_repeat_ = false;
  size_t short_tasks_left_ = 0;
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
  std::map<uint32_t, llvm::AllocaInst*> last_runs_;
  std::map<llvm::FunctionType*, llvm::Function*> register_keepers_;
};

}  // namespace

std::string emit_control(llvm::Module& module, const std::string& name, const Schedule& schedule, Effort effort,
                         const Host& host) {
  std::string notes;
  emit_function(module, name, llvm::Type::getInt64Ty(module.getContext()), 1, host,
                [&](llvm::Function& function) { notes = ControlEmitter(function, schedule, host).emit(effort); });
  return notes;
}

}  // namespace jitscope::cpu
