#include "engine/core/size.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

int64_t checked_sum(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw Unsupported(Why::size_too_wide);
  return sum;
}

int64_t checked_product(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw Unsupported(Why::size_too_wide);
  return product;
}

}  // namespace

Size Size::symbol(Symbol symbol) {
  Size size;
  size.add({{symbol}, 1});
  return size;
}

int64_t Size::value() const {
  if (!is_constant()) throw NeedsConstant(Why::size_unknown);
  return constant_;
}

std::vector<Size::Symbol> Size::symbols() const {
  std::vector<Symbol> found;
  for (const Term& term : terms_) found.insert(found.end(), term.factors.begin(), term.factors.end());
  return found;
}

double Size::magnitude() const {
  auto sum = static_cast<double>(constant_);
  for (const Term& term : terms_) {
    auto part = static_cast<double>(term.coefficient);
    // No two symbols are alike, so that a difference does not vanish.
    for (const Symbol factor : term.factors) part *= 1e6 * (factor + 1);
    sum += part;
  }
  return std::abs(sum);
}

void Size::add(Term term) {
  if (term.coefficient == 0) return;
  const auto place = std::ranges::lower_bound(terms_, term.factors, {}, &Term::factors);
  if (place == terms_.end() || place->factors != term.factors) {
    terms_.insert(place, std::move(term));
    return;
  }
  place->coefficient = checked_sum(place->coefficient, term.coefficient);
  if (place->coefficient == 0) terms_.erase(place);
}

Size operator+(Size left, const Size& right) {
  left.constant_ = checked_sum(left.constant_, right.constant_);
  for (const Size::Term& term : right.terms_) left.add(term);
  return left;
}

Size operator*(const Size& left, const Size& right) {
  Size result = checked_product(left.constant_, right.constant_);
  for (const Size::Term& b : right.terms_) {
    result.add({b.factors, checked_product(left.constant_, b.coefficient)});
  }
  for (const Size::Term& a : left.terms_) {
    result.add({a.factors, checked_product(a.coefficient, right.constant_)});
    for (const Size::Term& b : right.terms_) {
      Size::Term term{{}, checked_product(a.coefficient, b.coefficient)};
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors));
      result.add(std::move(term));
    }
  }
  return result;
}

std::string to_string(const Size& size) {
  std::string text;
  for (const Size::Term& term : size.terms_) {
    std::string factors = term.coefficient == 1 ? "" : std::to_string(term.coefficient);
    for (const Size::Symbol factor : term.factors) {
      factors += (factors.empty() ? "%" : "*%") + std::to_string(factor);
    }
    text += (text.empty() ? "" : " + ") + factors;
  }
  if (text.empty()) return std::to_string(size.constant_);
  return size.constant_ == 0 ? text : text + " + " + std::to_string(size.constant_);
}

Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

std::vector<int64_t> values_of(const Sizes& sizes) {
  std::vector<int64_t> values;
  values.reserve(sizes.size());
  for (const Size& size : sizes) values.push_back(size.value());
  return values;
}

std::string to_string(const Sizes& sizes) {
  std::string text;
  for (const Size& size : sizes) text += (text.empty() ? "" : ", ") + to_string(size);
  return "(" + text + (sizes.size() == 1 ? ",)" : ")");
}

}  // namespace jitscope
