#include "engine/devices/cpu/vector_loop.h"

#include <llvm/IR/PatternMatch.h>

#include "engine/devices/cpu/scalar_map.h"
#include "engine/devices/cpu/vector_memory.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;
using Operands = llvm::SmallVector<Value*, 3>;

/// One vector of iterations. It passes over the blocks once for all lanes together, and then once for each
/// lane, for what is serial. A null mask has every lane.
class VectorEmitter {
 public:
  struct Context {
    Lanes& lanes;
    ControlMemory& memory;
    const Schedule& schedule;
    const CountedLoop& loop;
    Stretch& stretch;
    const VectorPlan& plan;
    VectorMemory& items;
  };

  VectorEmitter(const Context& context, Value* iteration, llvm::BasicBlock* failure)
      : lanes_(context.lanes),
        ir_(lanes_.ir),
        memory_(context.memory),
        schedule_(context.schedule),
        loop_(context.loop),
        stretch_(context.stretch),
        plan_(context.plan),
        items_(context.items),
        iteration_(iteration),
        failure_(failure) {}

  void emit() {
    const Values& parameters = schedule_.blocks[loop_.head()].parameters.scalars;
    emit_pass();
    vector_masks_ = masks_;
    for (const ValueId parameter : parameters) {
      if (plan_.serial.contains(parameter)) next_[parameter] = memory_.read(parameter);
    }
    for (unsigned lane = 0; lane < plan_.width && !plan_.serial.empty(); ++lane) {
      lane_ = lane;
      serial_values_ = std::exchange(next_, {});
      emit_pass();
    }
    lane_.reset();
    emit_error_test();
    commit();
  }

 private:
  struct Store {
    const Statement* map = nullptr;
    BlockId block = 0;
    Value* items = nullptr;
  };

  /// An op that may have to warn.
  struct Risk {
    const Statement* map = nullptr;
    Operands operands;
    Value* result = nullptr;
    Value* mask = nullptr;
    /// If it is not finite, neither is the result of a later op.
    bool is_covered = false;
  };

  Value* both(Value* mask, Value* condition) {
    return mask == nullptr ? condition : ir_.CreateAnd(mask, condition);
  }
  Value* any_of(Value* truths) {
    return ir_.CreateIsNotNull(ir_.CreateBitCast(truths, ir_.getIntNTy(Lanes::width_of(truths))));
  }
  Value* in_this_pass(Value* value) {
    return lane_ ? lanes_.take(value, *lane_, 1, 1) : lanes_.spread(value, plan_.width);
  }
  /// Whether this pass computes that.
  [[nodiscard]] bool is_due(bool is_serial) const { return is_serial == lane_.has_value(); }

  Value* value_of(BufferId scalar) {
    if (plan_.serial.contains(scalar)) return serial_values_.at(scalar);
    if (!loop_.is_foreseen(scalar)) return in_this_pass(vectors_.at(scalar));
    const Stretch::Line line = stretch_.line_of(scalar);
    if (lane_) return stretch_.at(line, ir_.CreateAdd(iteration_, ir_.getInt64(*lane_)));
    Value* first = in_this_pass(stretch_.at(line, iteration_));
    return loop_.trend_of(scalar) == Trend::fixed ? first : ir_.CreateAdd(first, items_.ramp(line.step));
  }

  Value* value_of(const Size& size) {
    Value* sum = in_this_pass(ir_.getInt64(size.constant_term()));
    for (const Size::Term& term : size.terms()) {
      Value* part = in_this_pass(ir_.getInt64(term.coefficient));
      for (const Size::Symbol factor : term.factors) part = ir_.CreateMul(value_of(factor), part);
      sum = ir_.CreateAdd(part, sum);
    }
    return sum;
  }

  Value* load(const Access& access, Value* further) {
    const std::optional<Size> offset = loop_.linear_offset(access);
    if (!offset) {
      Value* offsets = value_of(access.offset);
      if (access.is_indirect) offsets = ir_.CreateAdd(offsets, further);
      return items_.gather(ir_.CreatePtrAdd(memory_.base(access.buffer), offsets), access.dtype, mask_);
    }
    Value*& whole = loaded_[{access.buffer, access.dtype, *offset}];
    Value* items = whole == nullptr ? items_.load(access, iteration_, mask_) : whole;
    if (mask_ == nullptr) whole = items;
    for (const Store& store : stores_) {
      if (store.map->result.buffer != access.buffer || loop_.linear_offset(store.map->result) != offset) {
        continue;
      }
      Value* mask = masks_.at(store.block);
      items = mask == nullptr ? store.items : ir_.CreateSelect(mask, store.items, items);
    }
    return items;
  }

  Value* value_of(const Operand& operand, Value* further) {
    if (operand.kind == Operand::Kind::constant) return in_this_pass(lanes_.constant(operand.constant));
    if (operand.kind == Operand::Kind::position) return value_of(operand.access.offset);
    return is_scalar_value(schedule_, operand) ? value_of(operand.access.buffer)
                                               : load(operand.access, further);
  }

  /// A library function is called for one lane after the other, unless a shortcut has served that lane.
  Value* emit_calls(const Statement& map, const Operands& operands) {
    Value* results = llvm::Constant::getNullValue(lanes_.type(map.result.dtype, plan_.width));
    Value* wanted = both(mask_, in_this_pass(ir_.getTrue()));
    if (has_shortcut(map, lanes_.host)) {
      const Shortcut shortcut = emit_shortcut(lanes_, map, operands[0]);
      results = shortcut.result;
      wanted = both(mask_, ir_.CreateNot(shortcut.is_right));
    }
    llvm::AllocaInst* so_far = lanes_.variable(results->getType());
    llvm::AllocaInst* left = lanes_.variable(ir_.getInt64Ty());
    ir_.CreateStore(results, so_far);
    Value* bits = ir_.CreateZExt(ir_.CreateBitCast(wanted, ir_.getIntNTy(plan_.width)), ir_.getInt64Ty());
    ir_.CreateStore(bits, left);
    lanes_.emit_for(ir_.getInt64(0), ir_.CreateUnaryIntrinsic(id::ctpop, bits), 1, [&](Value*) {
      Value* rest = lanes_.read(left);
      Value* lane = ir_.CreateBinaryIntrinsic(id::cttz, rest, ir_.getTrue());
      ir_.CreateStore(ir_.CreateAnd(rest, ir_.CreateSub(rest, ir_.getInt64(1))), left);
      Operands scalars;
      for (Value* operand : operands) scalars.push_back(ir_.CreateExtractElement(operand, lane));
      Value* result = emit_function_call(lanes_, map, scalars, false);
      ir_.CreateStore(ir_.CreateInsertElement(lanes_.read(so_far), result, lane), so_far);
    });
    return lanes_.read(so_far);
  }

  void note_risk(const Statement& map, const Operands& operands, Value* result) {
    for (Risk& earlier : risks_) {
      for (size_t position = 0; position < operands.size(); ++position) {
        earlier.is_covered |= earlier.result == operands[position] && passes_on_failure(map, position) &&
                              is_float_arithmetic(*earlier.map) &&
                              (mask_ == nullptr || mask_ == earlier.mask);
      }
    }
    risks_.push_back({&map, operands, result, mask_});
  }

  void emit_step(const Statement& map, BlockId block) {
    const BufferId written = map.result.buffer;
    const bool is_store = !schedule_.buffers[written].fits_register;
    if (loop_.is_foreseen(written)) return;
    if (!is_due(plan_.has_serial_operand(map))) {
      // Stores keep their order, so a serial one takes its place now.
      Value* no_items = llvm::PoisonValue::get(lanes_.type(map.result.dtype, plan_.width));
      if (is_store && !lane_) stores_.push_back({&map, block, no_items});
      return;
    }
    Operands operands(map.operands.size());
    // Backwards, because an indirect access needs the last one.
    for (size_t position = operands.size(); position-- > 0;) {
      operands[position] = value_of(map.operands[position], operands.back());
    }
    if (map.primitive == Primitive::divide && is_integer(map.result.dtype) && mask_ != nullptr &&
        !llvm::isa<llvm::Constant>(operands[1])) {
      operands[1] = ir_.CreateSelect(mask_, operands[1], lanes_.number(map.result.dtype, 1, mask_));
    }
    Value* result = map.primitive == Primitive::library ? emit_calls(map, operands)
                                                        : emit_scalar_map(lanes_, map, operands, false);
    if (map.can_warn) note_risk(map, operands, result);
    if (!is_store) {
      (lane_ ? serial_values_ : vectors_)[written] = result;
    } else if (lane_) {
      Value*& items = llvm::find_if(stores_, [&](const Store& each) { return each.map == &map; })->items;
      items = ir_.CreateInsertElement(items, result, *lane_);
    } else {
      stores_.push_back({&map, block, result});
    }
  }

  void fail_unless(BufferId condition, bool wanted) {
    if (loop_.is_foreseen(condition) || !is_due(plan_.serial.contains(condition))) return;
    Value* truths = value_of(condition);
    lanes_.leave_if(any_of(both(mask_, wanted ? ir_.CreateNot(truths) : truths)), failure_);
  }

  void reach(BlockId target, Value* mask) {
    const auto [known, is_new] = masks_.try_emplace(target, mask);
    if (is_new || known->second == nullptr) return;
    known->second = mask == nullptr ? nullptr : ir_.CreateOr(known->second, mask);
  }

  /// In the first pass, a serial branch goes both ways. Work for lanes that do not need it does no harm.
  void emit_end(const Branch& branch) {
    const bool leaves = loop_.is_left_by(branch);
    if (leaves) fail_unless(branch.condition, loop_.has_block(branch.if_true));
    const bool is_known = !leaves && (lane_ || !plan_.serial.contains(branch.condition));
    Value* condition = is_known ? value_of(branch.condition) : nullptr;
    reach(branch.if_true, is_known ? both(mask_, condition) : mask_);
    reach(branch.if_false, is_known ? both(mask_, ir_.CreateNot(condition)) : mask_);
  }

  void emit_end(const Jump& jump) {
    reach(jump.target, mask_);
    auto& values = jump.target == loop_.head() ? next_ : (lane_ ? serial_values_ : vectors_);
    const Values& parameters = schedule_.blocks[jump.target].parameters.scalars;
    for (const auto [parameter, argument] : llvm::zip(parameters, jump.arguments.scalars)) {
      if (loop_.is_foreseen(parameter) || !is_due(plan_.serial.contains(parameter))) continue;
      Value* given = value_of(argument);
      Value*& value = values[parameter];
      value = value == nullptr || mask_ == nullptr ? given : ir_.CreateSelect(mask_, given, value);
    }
  }

  void emit_pass() {
    masks_ = {{loop_.head(), nullptr}};
    for (const BlockId id : loop_.blocks) {
      mask_ = masks_[id] = masks_.at(loop_.runs_with.at(id));
      if (lane_ && plan_.serial_blocks.contains(id) && mask_ != nullptr) {
        vector_masks_[id] = ir_.CreateInsertElement(
            *lane_ == 0 ? lanes_.spread(ir_.getFalse(), plan_.width) : vector_masks_[id], mask_, *lane_);
      }
      const Schedule::Block& block = schedule_.blocks[id];
      for (const Schedule::Step& step : block.steps) {
        if (const auto* test = std::get_if<Test>(&step)) {
          fail_unless(test->condition, true);
        } else {
          emit_step(std::get<Statement>(step), id);
        }
      }
      if (const auto* branch = std::get_if<Branch>(&block.terminator)) {
        emit_end(*branch);
      } else {
        emit_end(std::get<Jump>(block.terminator));
      }
    }
  }

  Value* emit_any_risk(bool is_closer) {
    Value* in_vectors = nullptr;
    Value* in_scalars = ir_.getFalse();
    for (const Risk& risk : risks_) {
      // The closer test would have to keep every lane's serial values alive.
      const bool is_vector = risk.result->getType()->isVectorTy();
      const bool looks_closer = is_closer && is_vector;
      if (risk.is_covered && !looks_closer) continue;
      const auto test = looks_closer ? emit_has_likely_failed : emit_may_have_failed;
      Value* found = both(risk.mask, test(lanes_, *risk.map, risk.operands, risk.result));
      Value*& any = is_vector ? in_vectors : in_scalars;
      any = any == nullptr ? found : ir_.CreateOr(found, any);
    }
    return in_vectors == nullptr ? in_scalars : ir_.CreateOr(any_of(in_vectors), in_scalars);
  }

  void emit_error_test() {
    lanes_.emit_if(emit_any_risk(false), [&] { lanes_.leave_if(emit_any_risk(true), failure_); }, true);
  }

  void commit() {
    for (const Store& store : stores_) {
      items_.store(store.map->result, iteration_, store.items, vector_masks_.at(store.block));
    }
    for (const auto& [parameter, value] : next_) memory_.write(parameter, value);
    for (const BlockId id : loop_.blocks) {
      if (!schedule_.blocks[id].counter) continue;
      Value* mask = both(vector_masks_.at(id), in_this_pass(ir_.getTrue()));
      Value* bits = ir_.CreateZExt(ir_.CreateBitCast(mask, ir_.getIntNTy(plan_.width)), ir_.getInt64Ty());
      memory_.count(*schedule_.blocks[id].counter, ir_.CreateUnaryIntrinsic(id::ctpop, bits));
    }
  }

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  const Schedule& schedule_;
  const CountedLoop& loop_;
  Stretch& stretch_;
  const VectorPlan& plan_;
  VectorMemory& items_;
  Value* iteration_;
  llvm::BasicBlock* failure_;
  /// Nothing in the pass for all lanes.
  std::optional<unsigned> lane_;
  /// Of this pass, and of its current block.
  std::map<BlockId, Value*> masks_;
  Value* mask_ = nullptr;
  std::map<BlockId, Value*> vector_masks_;
  std::map<BufferId, Value*> vectors_;
  std::map<BufferId, Value*> serial_values_;
  /// The head's serial parameters for the next lane.
  std::map<BufferId, Value*> next_;
  std::map<std::tuple<BufferId, DType, Size>, Value*> loaded_;
  std::vector<Store> stores_;
  std::vector<Risk> risks_;
};

}  // namespace

IterationRange emit_vector_loop(Lanes& lanes, ControlMemory& memory, const Schedule& schedule,
                                const CountedLoop& loop, Stretch& stretch) {
  llvm::IRBuilder<>& ir = lanes.ir;
  const IterationRange all{ir.getInt64(0), stretch.iterations()};
  const std::optional<VectorPlan> plan = plan_vectors(schedule, loop, stretch, lanes.host);
  if (!plan) return all;
  VectorMemory items(lanes, loop, stretch, *plan);
  Value* are_apart = items.emit_are_apart();
  if (llvm::PatternMatch::match(are_apart, llvm::PatternMatch::m_Zero())) return all;

  llvm::AllocaInst* begin = lanes.variable(ir.getInt64Ty());
  llvm::AllocaInst* end = lanes.variable(ir.getInt64Ty());
  llvm::BasicBlock* after = lanes.new_block();
  const int64_t width = plan->width;
  Value* whole = ir.CreateSelect(are_apart, ir.CreateAnd(all.end, -width), all.begin);
  lanes.emit_for(all.begin, whole, width, [&](Value* iteration) {
    llvm::BasicBlock* failure = lanes.new_block();
    lanes.leave_if(items.emit_meet(iteration), failure);
    VectorEmitter({lanes, memory, schedule, loop, stretch, *plan, items}, iteration, failure).emit();
    const llvm::IRBuilderBase::InsertPointGuard back(ir);
    ir.SetInsertPoint(failure);
    // The stretch ends soon after, so that vectors get another chance, unless little is left.
    Value* soon = ir.CreateAdd(iteration, ir.getInt64(width));
    Value* is_worth_it = ir.CreateICmpSLT(ir.CreateAdd(soon, ir.getInt64(4 * width)), all.end);
    ir.CreateStore(iteration, begin);
    ir.CreateStore(ir.CreateSelect(is_worth_it, soon, all.end), end);
    ir.CreateBr(after);
  });
  ir.CreateStore(whole, begin);
  ir.CreateStore(all.end, end);
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
  return {lanes.read(begin), lanes.read(end), plan->width};
}

}  // namespace jitscope::cpu
