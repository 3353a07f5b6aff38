#include "engine/devices/cpu/stretch.h"

#include <llvm/IR/PatternMatch.h>

#include "engine/devices/cpu/scalar_map.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;
using P = Primitive;

bool is_zero(const Value* value) { return llvm::PatternMatch::match(value, llvm::PatternMatch::m_Zero()); }

Size without_constant(const Size& offset) { return offset - offset.constant_term(); }

}  // namespace

Stretch::Stretch(Lanes& lanes, ControlMemory& memory, const Schedule& schedule, const CountedLoop& loop)
    : lanes_(lanes),
      ir_(lanes.ir),
      memory_(memory),
      schedule_(schedule),
      loop_(loop),
      is_possible_(ir_.getTrue()),
      last_(ir_.getInt64(most_iterations - 1)),
      may_go_on_(ir_.getTrue()) {
  for (const auto& [counter, step] : loop.counters) {
    lines_[counter] = {memory.read(counter), memory.size(step)};
  }
  may_run_[loop.head()] = ir_.getTrue();
  for (const BlockId block : loop.blocks) enter(block);
  iterations_ = ir_.CreateSelect(ir_.CreateAnd(is_possible_, may_go_on_),
                                 ir_.CreateAdd(last_, ir_.getInt64(1)), ir_.getInt64(0));
}

void Stretch::enter(BlockId id) {
  is_reached_ = may_run_[id] = may_run_.at(loop_.runs_with.at(id));
  for (const Schedule::Step& step : schedule_.blocks[id].steps) {
    if (const auto* test = std::get_if<Test>(&step)) {
      follow(*test);
    } else {
      follow(std::get<Statement>(step));
    }
  }
  follow(schedule_.blocks[id].terminator);
}

Stretch::Line Stretch::line_of(BufferId scalar) {
  const auto known = lines_.find(scalar);
  return known == lines_.end() ? fixed(memory_.read(scalar)) : known->second;
}

Stretch::Line Stretch::line_of(const Size& size) {
  Line sum = fixed(ir_.getInt64(size.constant_term()));
  for (const Size::Term& term : size.terms()) {
    Line part = fixed(ir_.getInt64(term.coefficient));
    // At most one of them varies.
    for (const Size::Symbol symbol : term.factors) {
      const Line factor = line_of(symbol);
      if (!is_zero(factor.step)) {
        part.step = ir_.CreateMul(factor.step, part.first);
      } else if (!is_zero(part.step)) {
        part.step = ir_.CreateMul(factor.first, part.step);
      }
      part.first = ir_.CreateMul(factor.first, part.first);
    }
    sum = {ir_.CreateAdd(part.first, sum.first), ir_.CreateAdd(part.step, sum.step)};
  }
  return sum;
}

std::optional<Stretch::Line> Stretch::addresses_of(const Access& access) {
  const std::optional<Size> offset = loop_.linear_offset(access);
  if (!offset) return std::nullopt;
  const auto [known, is_new] = addresses_.try_emplace({access.buffer, without_constant(*offset)});
  if (is_new) {
    const Line bytes = line_of(known->first.second);
    known->second = {ir_.CreatePtrAdd(memory_.base(access.buffer), bytes.first), bytes.step};
  }
  return Line{ir_.CreatePtrAdd(known->second.first, ir_.getInt64(offset->constant_term())),
              known->second.step};
}

Value* Stretch::at(const Line& line, Value* iteration) {
  if (is_zero(line.step)) return line.first;
  Value* moved = ir_.CreateMul(iteration, line.step);
  return line.first->getType()->isPointerTy() ? ir_.CreatePtrAdd(line.first, moved)
                                              : ir_.CreateAdd(line.first, moved);
}

Stretch::Line Stretch::line_of(const Operand& operand) {
  const Access& access = operand.access;
  if (operand.kind == Operand::Kind::constant) return fixed(lanes_.constant(operand.constant));
  if (operand.kind == Operand::Kind::position) return line_of(access.offset);
  if (is_scalar_value(schedule_, operand)) return line_of(access.buffer);
  // An item that may be out of bounds is not read. Any other memory will do.
  Value* place =
      ir_.CreateSelect(ir_.CreateAnd(is_possible_, is_reached_), addresses_of(access)->first, memory_.call());
  return fixed(lanes_.load(place, access.dtype, 0));
}

void Stretch::require(Value* condition) {
  is_possible_ = ir_.CreateAnd(ir_.CreateOr(condition, ir_.CreateNot(is_reached_)), is_possible_);
}

void Stretch::end_unless(Value* condition) { may_go_on_ = ir_.CreateAnd(may_go_on_, condition); }

Value* Stretch::choose(Value* condition, Value* if_true, Value* if_false) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return known->isOne() ? if_true : if_false;
  }
  return if_true == if_false ? if_true : ir_.CreateSelect(condition, if_true, if_false);
}

/// A value that wraps round is not linear, so that ends the stretch.
Value* Stretch::at_latest(const Line& line) {
  constexpr int64_t longest_step = int64_t{1} << 40;
  if (is_zero(line.step)) return line.first;
  Value*& known = latest_[line];
  if (known != nullptr) return known;
  end_unless(ir_.CreateICmpULT(ir_.CreateAdd(line.step, ir_.getInt64(longest_step)),
                               ir_.getInt64(2 * longest_step)));
  Value* sum = ir_.CreateBinaryIntrinsic(id::sadd_with_overflow, line.first,
                                         ir_.CreateMul(line.step, ir_.getInt64(most_iterations)));
  end_unless(ir_.CreateNot(ir_.CreateExtractValue(sum, 1)));
  return known = ir_.CreateExtractValue(sum, 0);
}

/// Ends the stretch before `low < high` changes.
void Stretch::keep_order(const Line& low, const Line& high) {
  if ((is_zero(low.step) && is_zero(high.step)) || !orders_.emplace(low, high).second) return;
  at_latest(low);
  at_latest(high);
  Value* is_less = ir_.CreateICmpSLT(low.first, high.first);
  Value* gain = ir_.CreateSub(low.step, high.step);
  if (is_zero(gain)) return;
  // The gap needs all 64 bits.
  Value* gap = ir_.CreateSub(low.first, high.first);
  Value* is_rising = ir_.CreateICmpSGT(gain, ir_.getInt64(0));
  Value* speed =
      choose(is_rising, gain, choose(ir_.CreateIsNull(gain), ir_.getInt64(1), ir_.CreateNeg(gain)));
  Value* room = ir_.CreateUDiv(choose(is_rising, ir_.CreateNot(gap), gap), speed);
  Value* closes = ir_.CreateAnd(ir_.CreateICmpEQ(is_less, is_rising), ir_.CreateIsNotNull(gain));
  last_ = ir_.CreateBinaryIntrinsic(id::umin, last_,
                                    ir_.CreateSelect(closes, room, ir_.getInt64(most_iterations)));
}

/// Also ends the stretch where the result would leave its trend.
Value* Stretch::step_of(const Statement& map, llvm::ArrayRef<Line> operands, Value* first) {
  const Line& x = operands.front();
  const Line& y = operands.back();
  const Line zero = fixed(ir_.getInt64(0));
  switch (map.primitive) {
    case P::copy: return x.step;
    case P::negate: return ir_.CreateNeg(x.step);
    case P::select: return choose(x.first, operands[1].step, y.step);
    case P::add:
    case P::checked_add: return ir_.CreateAdd(x.step, y.step);
    case P::subtract:
    case P::checked_subtract: return ir_.CreateSub(x.step, y.step);
    case P::multiply:
    case P::checked_multiply:
      return is_zero(x.step) ? ir_.CreateMul(x.first, y.step) : ir_.CreateMul(x.step, y.first);
    case P::less: keep_order(x, y); break;
    case P::less_equal: keep_order(y, x); break;
    case P::equal:
    case P::not_equal:
      keep_order(x, y);
      keep_order(y, x);
      break;
    case P::divide: {
      Value* multiple = ir_.CreateMul(first, y.first);
      Value* next = ir_.CreateBinaryIntrinsic(id::sadd_sat, multiple, y.first);
      end_unless(ir_.CreateAnd(ir_.CreateIsNotNeg(x.first), ir_.CreateICmpSLT(x.first, next)));
      keep_order(x, fixed(multiple));
      keep_order(x, fixed(next));
      break;
    }
    default: keep_order(x, zero); keep_order(y, zero);
  }
  return zero.step;
}

void Stretch::follow(const Statement& map) {
  for (const Access* access : map.memory_accesses()) {
    if (!schedule_.buffers[access->buffer].fits_register) addresses_of(*access);
  }
  if (loop_.trend_of(map.result.buffer) == Trend::free) return;
  llvm::SmallVector<Line, 3> operands;
  llvm::SmallVector<Value*, 3> firsts;
  for (const Operand& operand : map.operands) firsts.push_back(operands.emplace_back(line_of(operand)).first);
  if (map.primitive == P::divide) {
    // Its check may have failed.
    Value* one = llvm::ConstantInt::get(firsts[1]->getType(), 1);
    Value* traps = is_signed(map.result.dtype) ? ir_.CreateICmpULE(ir_.CreateAdd(firsts[1], one), one)
                                               : ir_.CreateIsNull(firsts[1]);
    firsts[1] = operands[1].first = choose(traps, one, firsts[1]);
  }
  Value* first = emit_scalar_map(lanes_, map, firsts, false);
  const bool varies = llvm::any_of(operands, [](const Line& each) { return !is_zero(each.step); });
  Line line = varies ? Line{first, step_of(map, operands, first)} : fixed(first);
  if (const auto form = loop_.forms.find(map.result.buffer); form != loop_.forms.end()) {
    line = lines_by_form_.try_emplace(form->second, line).first->second;
  }
  lines_[map.result.buffer] = line;
  if (!map.can_warn) return;
  require(ir_.CreateNot(emit_may_have_failed(lanes_, map, firsts, first)));
  if (!varies) return;
  const std::array latest{at_latest(operands[0]), at_latest(operands[1])};
  end_unless(ir_.CreateNot(emit_may_have_failed(lanes_, map, latest, first)));
}

void Stretch::follow(const Test& test) {
  if (loop_.is_foreseen(test.condition)) require(line_of(test.condition).first);
}

void Stretch::follow(const Terminator& terminator) {
  const auto reach = [&](BlockId target, Value* is_taken) {
    const auto [known, is_new] = may_run_.try_emplace(target, is_taken);
    if (!is_new && target != loop_.head()) known->second = ir_.CreateOr(known->second, is_taken);
  };
  if (const auto* branch = std::get_if<Branch>(&terminator)) {
    Value* condition = loop_.is_foreseen(branch->condition) ? line_of(branch->condition).first : nullptr;
    for (const BlockId target : {branch->if_true, branch->if_false}) {
      if (!loop_.has_block(target)) continue;
      Value* goes_there = ir_.getTrue();
      if (condition != nullptr) goes_there = target == branch->if_true ? condition : ir_.CreateNot(condition);
      if (loop_.is_left_by(*branch)) require(goes_there);
      reach(target, loop_.is_left_by(*branch) ? is_reached_ : ir_.CreateAnd(is_reached_, goes_there));
    }
    return;
  }
  const auto& jump = std::get<Jump>(terminator);
  reach(jump.target, is_reached_);
  if (jump.target == loop_.head()) return;
  const Values& parameters = schedule_.blocks[jump.target].parameters.scalars;
  for (const auto [parameter, argument] : llvm::zip(parameters, jump.arguments.scalars)) {
    if (!loop_.is_foreseen(parameter)) continue;
    const Line given = line_of(argument);
    Line& line = lines_.try_emplace(parameter, given).first->second;
    line = {choose(is_reached_, given.first, line.first), choose(is_reached_, given.step, line.step)};
  }
}

}  // namespace jitscope::cpu
