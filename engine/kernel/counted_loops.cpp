#include "engine/kernel/counted_loops.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>

#include "engine/core/errors.h"

namespace jitscope {
namespace {

using P = Primitive;

/// A quotient by less changes too often to be worth a stretch.
constexpr int64_t least_steady_divisor = 32;
/// Repeated products would grow without bound.
constexpr size_t most_symbols_in_form = 12;

using BlockSets = std::map<BlockId, std::set<BlockId>>;

Size substituted(const Size& size, const std::map<BufferId, Size>& forms) {
  Size sum = size.constant_term();
  for (const Size::Term& term : size.terms()) {
    Size part = term.coefficient;
    for (const Size::Symbol factor : term.factors) {
      const auto form = forms.find(factor);
      part = part * (form == forms.end() ? Size::symbol(factor) : form->second);
    }
    sum = sum + part;
  }
  return sum;
}

/// The blocks on the ways from `head` back to it that pass no other loop's head, in order.
std::vector<BlockId> blocks_of_loop(const Schedule& schedule, BlockId head) {
  std::map<BlockId, bool> leads_back;
  std::vector<BlockId> order;
  const std::function<bool(BlockId)> visit = [&](BlockId id) {
    if (const auto known = leads_back.find(id); known != leads_back.end()) return known->second;
    if (id != head && schedule.blocks[id].interruption) return false;
    bool returns = false;
    for (const BlockId next : successors_of(schedule.blocks[id])) {
      returns = next == head || visit(next) || returns;
    }
    if (returns) order.push_back(id);
    return leads_back[id] = returns;
  };
  visit(head);
  std::ranges::reverse(order);
  return order;
}

bool is_small_and_scalar(const Schedule& schedule, const CountedLoop& loop, size_t most_steps) {
  size_t steps = 0;
  for (const BlockId id : loop.blocks) {
    const Schedule::Block& block = schedule.blocks[id];
    const auto is_task = [](const Schedule::Step& step) { return std::holds_alternative<TaskRange>(step); };
    const auto is_in_memory = [&](ValueId scalar) { return !schedule.buffers[scalar].fits_register; };
    if (!block.parameters.arrays.empty() || std::ranges::any_of(block.steps, is_task) ||
        std::ranges::any_of(block.parameters.scalars, is_in_memory)) {
      return false;
    }
    steps += block.steps.size();
  }
  return !loop.blocks.empty() && steps <= most_steps;
}

/// False too where the blocks are only the way round an inner loop.
bool is_entered_at_head(const Schedule& schedule, const CountedLoop& loop) {
  for (BlockId id = 0; id < schedule.blocks.size(); ++id) {
    if (loop.has_block(id)) continue;
    for (const BlockId next : successors_of(schedule.blocks[id])) {
      if (loop.has_block(next) && (next != loop.head() || id > loop.head())) return false;
    }
  }
  return true;
}

/// For each block, those on every way to it. `before` has its neighbours, which come earlier in `order`.
BlockSets dominators_of(const std::vector<BlockId>& order, BlockSets before) {
  BlockSets dominators;
  for (const BlockId id : order) {
    std::set<BlockId>& own = dominators[id];
    if (!before[id].empty()) own = dominators[*before[id].begin()];
    for (const BlockId other : before[id]) {
      std::erase_if(own, [&](BlockId each) { return !dominators[other].contains(each); });
    }
    own.insert(id);
  }
  return dominators;
}

class Analysis {
 public:
  Analysis(const Schedule& schedule, CountedLoop& loop) : schedule_(schedule), loop_(loop) {}

  /// Whether a counter ends the loop.
  bool run() {
    find_dominators();
    find_definitions();
    find_counters();
    loop_.decided.insert(loop_.head());
    bool is_guarded = false;
    for (const BlockId id : loop_.blocks) {
      if (id != loop_.head()) classify_entry(id);
      for (const Schedule::Step& step : schedule_.blocks[id].steps) {
        const auto* map = std::get_if<Statement>(&step);
        if (map == nullptr) {
          is_guarded = is_guarded || !loop_.is_foreseen(std::get<Test>(step).condition);
          continue;
        }
        if (!is_guarded) loop_.unguarded.insert(map);
        if (is_scalar(map->result.buffer)) classify(*map, id);
      }
      const auto* branch = std::get_if<Branch>(&schedule_.blocks[id].terminator);
      is_guarded = is_guarded ||
                   (branch != nullptr && loop_.is_left_by(*branch) && !loop_.is_foreseen(branch->condition));
    }
    const auto moves = [](const auto& counter) { return counter.second != 0; };
    return std::ranges::any_of(loop_.counters, moves) && std::ranges::any_of(loop_.blocks, [&](BlockId id) {
             const auto* branch = std::get_if<Branch>(&schedule_.blocks[id].terminator);
             return branch != nullptr && loop_.is_left_by(*branch) && loop_.is_foreseen(branch->condition);
           });
  }

 private:
  using Key = std::tuple<Primitive, DType, std::vector<std::pair<Access, Size>>>;

  [[nodiscard]] bool is_scalar(BufferId buffer) const { return schedule_.buffers[buffer].fits_register; }

  void find_dominators() {
    // The way back leads to a block of its own, at the end.
    const auto end = static_cast<BlockId>(schedule_.blocks.size());
    BlockSets before;
    BlockSets after;
    for (const BlockId id : loop_.blocks) {
      for (const BlockId next : successors_of(schedule_.blocks[id])) {
        if (!loop_.has_block(next)) continue;
        after[id].insert(next == loop_.head() ? end : next);
        if (next != loop_.head()) before[next].insert(id);
      }
    }
    std::vector<BlockId> backwards{end};
    std::ranges::reverse_copy(loop_.blocks, std::back_inserter(backwards));
    dominators_ = dominators_of(loop_.blocks, std::move(before));
    BlockSets followers = dominators_of(backwards, std::move(after));
    for (const BlockId id : loop_.blocks) {
      loop_.runs_with[id] = *std::ranges::find_if(loop_.blocks, [&](BlockId first) {
        return dominators_[id].contains(first) && followers[first].contains(id);
      });
    }
  }

  void find_definitions() {
    for (const BlockId id : loop_.blocks) {
      const Schedule::Block& block = schedule_.blocks[id];
      for (const ValueId parameter : block.parameters.scalars) loop_.trends[parameter] = Trend::free;
      for (const Schedule::Step& step : block.steps) {
        const auto* map = std::get_if<Statement>(&step);
        if (map == nullptr) continue;
        loop_.trends[map->result.buffer] = Trend::free;
        if (!is_scalar(map->result.buffer)) loop_.written.insert(map->result.buffer);
      }
    }
  }

  [[nodiscard]] Size value_of(BufferId scalar, const std::map<BufferId, Size>& forms) const {
    const auto constant = schedule_.constants.find(scalar);
    if (constant != schedule_.constants.end() && constant->second.dtype == DType::int64) {
      return constant->second.as_integer();
    }
    return substituted(Size::symbol(scalar), forms);
  }

  /// Nothing unless it is int64 arithmetic on scalars.
  [[nodiscard]] std::optional<Size> polynomial_of(const Statement& map,
                                                  const std::map<BufferId, Size>& forms) const {
    Sizes operands;
    for (const Operand& operand : map.operands) {
      if (operand.access.dtype != DType::int64 || !is_scalar_value(schedule_, operand)) return std::nullopt;
      switch (operand.kind) {
        case Operand::Kind::constant: operands.emplace_back(operand.constant.as_integer()); break;
        case Operand::Kind::position: operands.push_back(substituted(operand.access.offset, forms)); break;
        case Operand::Kind::memory: operands.push_back(value_of(operand.access.buffer, forms)); break;
      }
    }
    if (operands.front().symbols().size() + operands.back().symbols().size() > most_symbols_in_form) {
      return std::nullopt;
    }
    switch (map.primitive) {
      case P::copy: return operands[0];
      case P::add:
      case P::checked_add: return operands[0] + operands[1];
      case P::subtract:
      case P::checked_subtract: return operands[0] - operands[1];
      case P::multiply:
      case P::checked_multiply: return operands[0] * operands[1];
      default: return std::nullopt;
    }
  }

  [[nodiscard]] std::vector<const Jump*> jumps_to(BlockId target) const {
    std::vector<const Jump*> jumps;
    for (const BlockId id : loop_.blocks) {
      const auto* jump = std::get_if<Jump>(&schedule_.blocks[id].terminator);
      if (jump != nullptr && jump->target == target) jumps.push_back(jump);
    }
    return jumps;
  }

  /// What every jump gives for that parameter, if they agree.
  [[nodiscard]] std::optional<Size> common_argument(BlockId target, size_t position,
                                                    const std::map<BufferId, Size>& forms) const {
    std::set<Size> given;
    for (const Jump* jump : jumps_to(target)) {
      given.insert(value_of(jump->arguments.scalars[position], forms));
    }
    return given.size() == 1 ? std::optional(*given.begin()) : std::nullopt;
  }

  void find_counters() {
    std::map<BufferId, Size> sums;
    for (const BlockId id : loop_.blocks) {
      for (const Schedule::Step& step : schedule_.blocks[id].steps) {
        const auto* map = std::get_if<Statement>(&step);
        if (map == nullptr || !is_scalar(map->result.buffer)) continue;
        if (std::optional<Size> sum = polynomial_of(*map, sums)) sums[map->result.buffer] = std::move(*sum);
      }
    }
    const Values& parameters = schedule_.blocks[loop_.head()].parameters.scalars;
    for (size_t position = 0; position < parameters.size(); ++position) {
      const std::optional<Size> next = common_argument(loop_.head(), position, sums);
      if (!next || schedule_.dtypes[parameters[position]] != DType::int64) continue;
      const Size step = *next - Size::symbol(parameters[position]);
      if (loop_.trend_of(step) == Trend::fixed) loop_.counters[parameters[position]] = step;
    }
    for (const auto& [counter, step] : loop_.counters) {
      loop_.trends[counter] = step == 0 ? Trend::fixed : Trend::linear;
    }
  }

  void classify_entry(BlockId id) {
    if (loop_.decided.contains(loop_.runs_with[id])) loop_.decided.insert(id);
    const bool is_way_decided = std::ranges::all_of(loop_.blocks, [&](BlockId from) {
      const Schedule::Block& before = schedule_.blocks[from];
      if (std::ranges::count(successors_of(before), id) == 0) return true;
      const auto* branch = std::get_if<Branch>(&before.terminator);
      return loop_.decided.contains(from) &&
             (branch == nullptr || loop_.is_left_by(*branch) || loop_.is_foreseen(branch->condition));
    });
    if (!is_way_decided) return;
    loop_.decided.insert(id);
    const Values& parameters = schedule_.blocks[id].parameters.scalars;
    for (size_t position = 0; position < parameters.size(); ++position) {
      Trend trend = schedule_.dtypes[parameters[position]] == DType::int64 ? Trend::fixed : Trend::free;
      for (const Jump* jump : jumps_to(id)) {
        trend = std::max(trend, loop_.trend_of(jump->arguments.scalars[position]));
      }
      if (trend <= Trend::linear) loop_.trends[parameters[position]] = trend;
    }
  }

  [[nodiscard]] Trend trend_of(const Operand& operand, bool may_read_early) const {
    if (operand.kind == Operand::Kind::constant) return Trend::fixed;
    if (operand.kind == Operand::Kind::position) return loop_.trend_of(operand.access.offset);
    if (is_scalar(operand.access.buffer)) return loop_.trend_of(operand.access.buffer);
    const bool is_read_once = may_read_early && !operand.access.is_indirect &&
                              !loop_.written.contains(operand.access.buffer) &&
                              loop_.trend_of(operand.access.offset) == Trend::fixed;
    return is_read_once ? Trend::fixed : Trend::free;
  }

  /// Of an op whose operands are not all fixed, and none free.
  static Trend trend_of_varying(const Statement& map, const std::vector<Trend>& operands) {
    const auto is_zero = [&](size_t position) {
      const Operand& operand = map.operands[position];
      return operand.kind == Operand::Kind::constant && operand.constant.bits == 0;
    };
    if (map.primitive == P::bit_and || map.primitive == P::bit_xor) return Trend::same_sign;
    if (std::ranges::count(operands, Trend::same_sign) > 0) {
      const bool asks_sign =
          (map.primitive == P::less && is_zero(1)) || (map.primitive == P::less_equal && is_zero(0));
      return asks_sign ? Trend::fixed : Trend::free;
    }
    const Operand& last = map.operands.back();
    switch (map.primitive) {
      case P::copy:
      case P::add:
      case P::subtract:
      case P::negate:
      case P::select:
      case P::checked_add:
      case P::checked_subtract: return Trend::linear;
      case P::multiply:
      case P::checked_multiply: return operands[0] == operands[1] ? Trend::free : Trend::linear;
      case P::divide: {
        const bool is_small =
            last.kind == Operand::Kind::constant && last.constant.as_integer() < least_steady_divisor;
        return operands[1] == Trend::fixed && !is_small ? Trend::fixed : Trend::free;
      }
      default: return is_comparison(map.primitive) ? Trend::fixed : Trend::free;
    }
  }

  [[nodiscard]] Trend trend_of(const Statement& map, bool may_read_early) const {
    std::vector<Trend> operands;
    operands.reserve(map.operands.size());
    for (const Operand& operand : map.operands) operands.push_back(trend_of(operand, may_read_early));
    const Trend worst = std::ranges::max(operands);
    const bool moves_only = map.primitive == P::copy || map.primitive == P::select;
    const bool is_on_integers =
        !is_inexact(map.result.dtype) && !is_inexact(map.operands.back().access.dtype);
    if (worst == Trend::free || map.primitive == P::library || !(moves_only || is_on_integers)) {
      return Trend::free;
    }
    return worst == Trend::fixed ? worst : trend_of_varying(map, operands);
  }

  [[nodiscard]] Key key_of(const Statement& map) const {
    std::vector<std::pair<Access, Size>> operands;
    for (const Operand& operand : map.operands) {
      const Access& access = operand.access;
      if (operand.kind == Operand::Kind::constant) {
        operands.emplace_back(Access{.dtype = access.dtype}, static_cast<int64_t>(operand.constant.bits));
      } else if (operand.kind == Operand::Kind::position) {
        operands.emplace_back(Access{.dtype = access.dtype}, loop_.form_of(access.offset));
      } else if (is_scalar(access.buffer)) {
        operands.emplace_back(Access{.dtype = access.dtype}, loop_.form_of(Size::symbol(access.buffer)));
      } else {
        // The flag tells it from a number.
        operands.emplace_back(Access{.buffer = access.buffer, .dtype = access.dtype, .is_indirect = true},
                              loop_.form_of(access.offset));
      }
    }
    return {map.primitive, map.result.dtype, std::move(operands)};
  }

  void classify(const Statement& map, BlockId block) {
    const BufferId result = map.result.buffer;
    loop_.trends[result] = trend_of(map, loop_.decided.contains(block) && loop_.unguarded.contains(&map));
    if (!loop_.is_foreseen(result) || is_inexact(map.result.dtype)) return;
    if (std::optional<Size> form = polynomial_of(map, loop_.forms)) {
      loop_.forms[result] = std::move(*form);
      return;
    }
    const auto [first, its_block] = first_of_kind_.try_emplace(key_of(map), result, block).first->second;
    // An item is read only if its block runs.
    const bool is_same = dominators_[block].contains(its_block) ||
                         std::ranges::all_of(map.operands, [&](const Operand& operand) {
                           return is_scalar_value(schedule_, operand);
                         });
    loop_.forms[result] = Size::symbol(is_same ? first : result);
  }

  const Schedule& schedule_;
  CountedLoop& loop_;
  BlockSets dominators_;
  std::map<Key, std::pair<BufferId, BlockId>> first_of_kind_;
};

}  // namespace

bool CountedLoop::has_block(BlockId block) const { return std::ranges::count(blocks, block) > 0; }

bool CountedLoop::is_left_by(const Branch& branch) const {
  return !has_block(branch.if_true) || !has_block(branch.if_false);
}

Trend CountedLoop::trend_of(BufferId scalar) const {
  const auto known = trends.find(scalar);
  return known == trends.end() ? Trend::fixed : known->second;
}

Trend CountedLoop::trend_of(const Size& size) const {
  Trend trend = Trend::fixed;
  for (const Size::Term& term : size.terms()) {
    int varying = 0;
    for (const Size::Symbol factor : term.factors) {
      if (!is_foreseen(factor)) return Trend::free;
      if (trend_of(factor) == Trend::linear) ++varying;
    }
    if (varying > 1) return Trend::free;
    if (varying == 1) trend = Trend::linear;
  }
  return trend;
}

Size CountedLoop::form_of(const Size& size) const { return substituted(size, forms); }

std::optional<Size> CountedLoop::linear_offset(const Access& access) const {
  if (access.is_indirect || trend_of(access.offset) == Trend::free) return std::nullopt;
  try {
    return form_of(access.offset);
  } catch (const Unsupported&) {
    return access.offset;
  }
}

std::vector<CountedLoop> find_counted_loops(const Schedule& schedule, size_t most_steps) {
  std::vector<CountedLoop> loops;
  for (BlockId head = 0; head < schedule.blocks.size(); ++head) {
    if (!schedule.blocks[head].interruption) continue;
    CountedLoop loop{.blocks = blocks_of_loop(schedule, head)};
    if (!is_small_and_scalar(schedule, loop, most_steps) || !is_entered_at_head(schedule, loop)) continue;
    try {
      if (Analysis(schedule, loop).run()) loops.push_back(std::move(loop));
    } catch (const Unsupported&) {
      continue;  // A coefficient has left int64.
    }
  }
  return loops;
}

bool is_scalar_value(const Schedule& schedule, const Operand& operand) {
  return operand.kind != Operand::Kind::memory || schedule.buffers[operand.access.buffer].fits_register;
}

std::vector<BlockId> successors_of(const Schedule::Block& block) {
  return successors_of(Block{.terminator = block.terminator});
}

}  // namespace jitscope
