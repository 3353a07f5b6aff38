#include "engine/devices/cpu/emit_control.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/cpu/error_checks.h"
#include "engine/devices/cpu/last_stores.h"
#include "engine/devices/cpu/scalar_map.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// Both are guesses, which only decide how often a loop looks at the clock.
constexpr int64_t ns_between_polls = 50'000;
constexpr int64_t ns_per_iteration = 4;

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
        call_(function.getArg(0)),
        table_(ir_.CreateLoad(ir_.getPtrTy(), field(offsetof(ControlCall, buffers)))),
        arena_(ir_.CreateLoad(ir_.getPtrTy(), field(offsetof(ControlCall, arena)))),
        until_poll_(lanes_.variable(ir_.getInt64Ty())),
        last_stores_(lanes_, schedule),
        errors_(lanes_) {}

  void emit() {
    ir_.CreateStore(ir_.getInt64(ns_between_polls), until_poll_);
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) blocks_.push_back(new_block());
    start_ = ir_.CreateBr(blocks_[0]);
    for (size_t id = 0; id < schedule_.blocks.size(); ++id) {
      ir_.SetInsertPoint(blocks_[id]);
      emit_block(id);
    }
  }

 private:
  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(ir_.getContext(), "", &function_); }
  Value* field(size_t offset) { return ir_.CreatePtrAdd(call_, ir_.getInt64(offset)); }
  Value* table_entry(BufferId buffer) { return ir_.CreateConstGEP1_32(ir_.getPtrTy(), table_, buffer); }

  Value* helper(size_t offset) { return ir_.CreateLoad(ir_.getPtrTy(), field(offset)); }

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
    llvm::BasicBlock* inside = new_block();
    llvm::BasicBlock* after = new_block();
    ir_.CreateCondBr(condition, inside, after,
                     llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
    ir_.SetInsertPoint(inside);
    body();
    if (ir_.GetInsertBlock()->getTerminator() == nullptr) ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
  }

  Value* base(BufferId buffer) {
    const Buffer& info = schedule_.buffers[buffer];
    if (info.changes_hands || info.is_dynamic()) return ir_.CreateLoad(ir_.getPtrTy(), table_entry(buffer));
    // A pointer for each would have to be kept for the whole run.
    if (info.arena_offset) return ir_.CreatePtrAdd(arena_, ir_.getInt64(*info.arena_offset));
    Value*& known = fixed_bases_[buffer];
    if (known == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard back(ir_);
      ir_.SetInsertPoint(start_);
      known = ir_.CreateLoad(ir_.getPtrTy(), table_entry(buffer));
    }
    return known;
  }

  /// Null if it lives in memory.
  llvm::AllocaInst* variable(BufferId buffer) {
    if (!schedule_.buffers[buffer].fits_register) return nullptr;
    llvm::AllocaInst*& known = variables_[buffer];
    if (known != nullptr) return known;
    const DType dtype = schedule_.dtypes[buffer];
    known = lanes_.variable(lanes_.type(dtype, 1));
    if (schedule_.buffers[buffer].storage == Storage::input) {
      Value* place = base(buffer);
      const llvm::IRBuilderBase::InsertPointGuard back(ir_);
      ir_.SetInsertPoint(start_);
      ir_.CreateStore(lanes_.load(place, dtype, 0), known);
    }
    return known;
  }

  Value* size(const Size& polynomial) {
    return emit_size(ir_, polynomial, [&](Size::Symbol symbol) { return read(symbol); });
  }

  Value* address(const Access& access, Value* further) {
    Value* place = ir_.CreatePtrAdd(base(access.buffer), size(access.offset));
    return access.is_indirect ? ir_.CreatePtrAdd(place, further) : place;
  }

  Value* read(const Access& access, Value* further = nullptr) {
    llvm::AllocaInst* held = variable(access.buffer);
    return held != nullptr ? ir_.CreateLoad(held->getAllocatedType(), held)
                           : last_stores_.load(access, address(access, further));
  }

  Value* read(BufferId scalar) {
    const auto constant = schedule_.constants.find(scalar);
    if (constant != schedule_.constants.end()) return lanes_.constant(constant->second);
    return read(Access{scalar, schedule_.dtypes[scalar]});
  }

  Value* read(const Operand& operand, Value* further) {
    if (operand.kind == Operand::Kind::constant) return lanes_.constant(operand.constant);
    return operand.kind == Operand::Kind::position ? size(operand.access.offset)
                                                   : read(operand.access, further);
  }

  void write(const Access& access, Value* value, Value* further = nullptr) {
    if (llvm::AllocaInst* held = variable(access.buffer)) {
      ir_.CreateStore(value, held);
    } else {
      last_stores_.store(access, address(access, further), value);
    }
  }

  void copy_to_memory(const std::vector<BufferId>& buffers) {
    for (const BufferId buffer : std::set(buffers.begin(), buffers.end())) {
      const Buffer& info = schedule_.buffers[buffer];
      if (info.fits_register && info.storage != Storage::input) {
        lanes_.store(read(buffer), base(buffer), schedule_.dtypes[buffer], 0);
      }
    }
  }

  void leave(ExitId exit) {
    llvm::BasicBlock*& known = exits_[exit];
    if (known == nullptr) {
      known = new_block();
      const llvm::IRBuilderBase::InsertPointGuard back(ir_);
      ir_.SetInsertPoint(known);
      copy_to_memory(schedule_.exits[exit]);
      ir_.CreateRet(ir_.getInt64(exit));
    }
    ir_.CreateBr(known);
  }

  void emit_step(const Statement& map) {
    llvm::SmallVector<Value*, 3> operands(map.operands.size());
    // Backwards, because an indirect access needs the last one.
    for (size_t position = operands.size(); position-- > 0;) {
      operands[position] = read(map.operands[position], operands.back());
    }
    Value* result = emit_scalar_map(lanes_, map, operands, false);
    write(map.result, result, operands.back());
    const bool goes_alone = map.can_warn && !has_cheap_test(map);
    if (goes_alone) check_for_errors();
    errors_.add(map, operands, result, variable(map.result.buffer) != nullptr);
    if (goes_alone || errors_.is_due()) check_for_errors();
  }

  /// A failed check needs none of this, since Python then redoes the block.
  void check_for_errors(bool commits = false) {
    if (errors_.empty()) return;
    may_have_noted_ = may_have_noted_ || !commits;
    // Other work leaves flags behind, so the ops are done again from a clean start.
    emit_rarely(errors_.emit_test(), [&] {
      call_rarely(lanes_.address_of(reinterpret_cast<void*>(clear_flags)), {});
      errors_.emit_again([&](SiteId site) {
        call_rarely(helper(offsetof(ControlCall, note_errors)), {call_, ir_.getInt32(site)});
      });
      if (commits) commit_errors();
    });
    errors_.clear();
  }

  void commit_errors() { call_rarely(helper(offsetof(ControlCall, commit_errors)), {call_}); }

  void emit_step(const Test& test) {
    emit_rarely(ir_.CreateNot(read(test.condition)), [&] { leave(test.exit); });
  }

  void emit_step(const TaskRange& range) {
    check_for_errors();
    for (uint32_t index = range.first; index < range.end; ++index) {
      copy_to_memory(schedule_.buffers_of(schedule_.tasks[index]));
    }
    Value* taken_ns =
        ask(offsetof(ControlCall, run_tasks), {call_, ir_.getInt32(range.first), ir_.getInt32(range.end)});
    last_stores_.forget_all();
    may_have_noted_ = true;
    emit_rarely(ir_.CreateICmpEQ(taken_ns, ir_.getInt64(ControlCall::failed)),
                [&] { ir_.CreateRet(taken_ns); });
    if (range.exit) {
      emit_rarely(ir_.CreateICmpEQ(taken_ns, ir_.getInt64(ControlCall::declined)),
                  [&] { leave(*range.exit); });
    }
    spend(taken_ns);
  }

  Value* spend(Value* nanoseconds) {
    Value* left = ir_.CreateSub(ir_.CreateLoad(ir_.getInt64Ty(), until_poll_), nanoseconds);
    ir_.CreateStore(left, until_poll_);
    return left;
  }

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
      taken.emplace_back(taker, base(giver));
    }
    for (const auto& [taker, memory] : taken) ir_.CreateStore(memory, table_entry(taker));
  }

  void emit_end(const Jump& jump) {
    const Carried& parameters = schedule_.blocks[jump.target].parameters;
    std::vector<Value*> scalars;
    for (const ValueId argument : jump.arguments.scalars) scalars.push_back(read(argument));
    for (size_t position = 0; position < scalars.size(); ++position) {
      const ValueId parameter = parameters.scalars[position];
      write({parameter, schedule_.dtypes[parameter]}, scalars[position]);
    }
    exchange_memory(parameters.arrays, jump.arguments.arrays);
    ir_.CreateBr(blocks_[jump.target]);
  }

  void emit_end(const Branch& branch) {
    ir_.CreateCondBr(read(branch.condition), blocks_[branch.if_true], blocks_[branch.if_false]);
  }

  void emit_end(const Leave& end) { leave(end.exit); }

  void emit_block(uint32_t id) {
    const Schedule::Block& block = schedule_.blocks[id];
    may_have_noted_ = false;
    if (block.interruption) emit_poll(id, *block.interruption);
    for (const Schedule::Step& step : block.steps) {
      std::visit([&](const auto& each) { emit_step(each); }, step);
    }
    check_for_errors(!may_have_noted_);
    if (block.can_warn && may_have_noted_) {
      emit_rarely(
          ir_.CreateIsNotNull(ir_.CreateLoad(ir_.getInt8Ty(), field(offsetof(ControlCall, has_errors)))),
          [&] { commit_errors(); });
    }
    if (block.counter) {
      Value* counter =
          ir_.CreateConstGEP1_32(ir_.getInt64Ty(), helper(offsetof(ControlCall, counters)), *block.counter);
      ir_.CreateStore(ir_.CreateAdd(ir_.CreateLoad(ir_.getInt64Ty(), counter), ir_.getInt64(1)), counter);
    }
    std::visit([&](const auto& end) { emit_end(end); }, block.terminator);
  }

  Lanes lanes_;
  llvm::IRBuilder<>& ir_;
  llvm::Function& function_;
  const Schedule& schedule_;
  Value* call_;
  Value* table_;
  Value* arena_;
  llvm::AllocaInst* until_poll_;
  LastStores last_stores_;
  ErrorChecks errors_;
  /// Whether errors of this block may be waiting for its end.
  bool may_have_noted_ = false;
  /// What goes before this runs once.
  llvm::Instruction* start_ = nullptr;
  std::vector<llvm::BasicBlock*> blocks_;
  std::map<ExitId, llvm::BasicBlock*> exits_;
  std::map<llvm::FunctionType*, llvm::Function*> register_keepers_;
  std::map<BufferId, Value*> fixed_bases_;
  std::map<BufferId, llvm::AllocaInst*> variables_;
};

}  // namespace

void emit_control(llvm::Module& module, const std::string& name, const Schedule& schedule, const Host& host) {
  emit_function(module, name, llvm::Type::getInt64Ty(module.getContext()), 1, host,
                [&](llvm::Function& function) { ControlEmitter(function, schedule, host).emit(); });
}

}  // namespace jitscope::cpu
