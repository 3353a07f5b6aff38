// The part of Builder that reasons about scalars, so that most sizes and indices need no check.

#include <algorithm>
#include <cmath>

#include "engine/core/errors.h"
#include "engine/graph/builder.h"

namespace jitscope {
namespace {

using P = Primitive;

constexpr size_t shared_integers_considered = 64;

Bounds product_of(const Bounds& a, const Bounds& b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

}  // namespace

ValueId Builder::integer(const Size& size) {
  const std::vector<Size::Symbol> symbols = size.symbols();
  if (symbols.size() == 1 && size == Size::symbol(symbols[0])) return symbols[0];
  for (const auto& [known, value] : shared_integers_) {
    if (known == size) return value;
  }
  const int64_t number = size.constant_term();
  const ValueId value =
      size.is_constant() ? constant(Scalar::from_memory(DType::int64, &number)) : iota({}, size, {}, {});
  polynomials_.emplace(value, size);
  if (shared_integers_.size() == shared_integers_considered) shared_integers_.erase(shared_integers_.begin());
  shared_integers_.emplace_back(size, value);
  return value;
}

Size Builder::size_of(ValueId int64_scalar) const {
  expect(dtype(int64_scalar) == DType::int64 && rank(int64_scalar) == 0 &&
             values_[int64_scalar].root == int64_scalar,
         "a size is no int64 scalar");
  if (const std::optional<Scalar> known = constant_of(int64_scalar)) return known->as_integer();
  const auto found = polynomials_.find(int64_scalar);
  return found == polynomials_.end() ? Size::symbol(int64_scalar) : found->second;
}

Bounds Builder::bounds(const Size& size) const {
  const auto exactly = [](int64_t number) {
    return Bounds{static_cast<long double>(number), static_cast<long double>(number)};
  };
  Bounds sum = exactly(size.constant_term());
  for (const Size::Term& term : size.terms()) {
    Bounds part = exactly(term.coefficient);
    for (const Size::Symbol factor : term.factors) {
      const auto known = bounds_.find(factor);
      part = product_of(part, known == bounds_.end() ? Bounds{} : known->second);
    }
    sum = {sum.low + part.low, sum.high + part.high};
    // Beyond this the arithmetic rounds.
    constexpr long double exact_up_to = 0x1p63L;
    if (std::min(sum.low, part.low) < -exact_up_to) sum.low = -HUGE_VALL;
    if (std::max(sum.high, part.high) > exact_up_to) sum.high = HUGE_VALL;
  }
  return sum;
}

Size Builder::assume(const Size& size, Bounds known) {
  const Bounds proven = bounds(size);
  if (size.is_constant() || proven.is_within(known)) return size;
  const ValueId same = scalar(P::copy, {integer(size)});
  // What is assumed now does not hold for the earlier uses of a shared copy.
  const auto earlier = bounds_.find(same);
  if (earlier != bounds_.end() && earlier->second.is_within(known)) return Size::symbol(same);
  const ValueId fresh = earlier == bounds_.end() ? same : copy(same);
  set_bounds(fresh, {std::max(known.low, proven.low), std::min(known.high, proven.high)});
  return Size::symbol(fresh);
}

std::optional<ValueId> Builder::fold(Primitive primitive, const Values& operands) {
  if (dtype(operands[0]) != DType::boolean) return std::nullopt;
  const bool is_logical = primitive == P::bit_and || primitive == P::bit_or;
  for (size_t side = 0; side < (is_logical ? 2 : 1); ++side) {
    const std::optional<Scalar> known = constant_of(operands[side]);
    if (!known) continue;
    const bool holds = known->as_integer() != 0;
    if (primitive == P::bit_not) return number(DType::boolean, holds ? 0 : 1);
    if (primitive == P::select) return operands[holds ? 1 : 2];
    if (is_logical) return operands[holds == (primitive == P::bit_and) ? 1 - side : side];
  }
  return std::nullopt;
}

ValueId Builder::scalar(Primitive primitive, const Values& operands) {
  if (const std::optional<ValueId> folded = fold(primitive, operands)) return *folded;
  const auto known = shared_scalars_.find({primitive, operands});
  if (known != shared_scalars_.end()) return known->second;
  const ValueId result = map(primitive, operands);
  shared_scalars_[{primitive, operands}] = result;
  return result;
}

ValueId Builder::compare(Primitive primitive, const Size& left, const Size& right) {
  if (primitive == P::not_equal) return scalar(P::bit_not, {compare(P::equal, left, right)});
  const Bounds a = bounds(left);
  const Bounds b = bounds(right);
  Bounds gap{b.low - a.high, b.high - a.low};
  if (!left.is_constant() && !right.is_constant()) {
    const Bounds direct = bounds(right - left);
    gap = {std::max(gap.low, direct.low), std::min(gap.high, direct.high)};
  }
  const Bounds holds{primitive == P::less ? 1.0L : 0.0L, primitive == P::equal ? 0.0L : HUGE_VALL};
  if (gap.is_within(holds) || gap.high < holds.low || gap.low > holds.high) {
    const auto [known, is_new] =
        shared_scalars_.try_emplace({gap.is_within(holds) ? P::equal : P::not_equal, {}});
    if (is_new) known->second = number(DType::boolean, gap.is_within(holds) ? 1 : 0);
    return known->second;
  }
  const ValueId first = integer(left);
  return scalar(primitive, {first, integer(right)});
}

Size Builder::choose(ValueId condition, const Size& if_true, const Size& if_false) {
  if (const std::optional<Scalar> known = constant_of(condition)) {
    return known->as_integer() != 0 ? if_true : if_false;
  }
  if (if_true == if_false) return if_true;
  const ValueId first = integer(if_true);
  const ValueId chosen = scalar(P::select, {condition, first, integer(if_false)});
  const Bounds a = bounds(if_true);
  const Bounds b = bounds(if_false);
  bounds_.try_emplace(chosen, Bounds{std::max(Bounds{}.low, std::min(a.low, b.low)),
                                     std::min(Bounds{}.high, std::max(a.high, b.high))});
  return Size::symbol(chosen);
}

Size Builder::larger(const Size& left, const Size& right) {
  if (constant_of(compare(P::less_equal, right, left)) == Scalar::of(DType::boolean, 1)) return left;
  return assume(choose(compare(P::less_equal, left, right), right, left),
                {.low = std::max({bounds(left).low, bounds(right).low, Bounds{}.low})});
}

Size Builder::smaller(const Size& left, const Size& right) {
  if (constant_of(compare(P::less_equal, right, left)) == Scalar::of(DType::boolean, 1)) return right;
  return assume(choose(compare(P::less_equal, left, right), left, right),
                {.high = std::min({bounds(left).high, bounds(right).high, Bounds{}.high})});
}

Size Builder::count_true(ValueId mask) {
  const std::tuple key(values_[mask].root, shape(mask), layout(mask).strides, layout(mask).offset);
  if (const auto known = counts_.find(key); known != counts_.end()) return known->second;
  const ValueId count = copy(view(reduce(Reduction::sum, cast(mask, DType::int64), c_order(rank(mask))), {}));
  set_bounds(count, {0, std::min(0x1p48L, bounds(product(shape(mask))).high)});
  return counts_[key] = Size::symbol(count);
}

void Builder::check(ValueId condition, const Reason& failure, bool may_wait) {
  if (const std::optional<Scalar> known = constant_of(condition)) {
    if (known->as_integer() == 0) throw Unsupported(failure);
    return;
  }
  if (checked_.contains(condition)) return;
  const ExitId exit = exit_for(failure);
  append(op::Check{exit, may_wait}, {condition}, {});
  checked_.insert(condition);
}

void Builder::check_all(ValueId truths, const Reason& failure, bool may_wait) {
  if (rank(truths) > 0) truths = copy(view(reduce(Reduction::product, truths, c_order(rank(truths))), {}));
  check(truths, failure, may_wait);
}

}  // namespace jitscope
