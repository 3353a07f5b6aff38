#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace jitscope {

/// An extent, stride or offset: a polynomial over integers that are known only at run time.
///
/// Polynomials are closed under the arithmetic of views and have one normal form, so two sizes that
/// compare equal are equal for every value of their symbols.
class Size {
 public:
  /// In a graph, a symbol is the id of the int64 scalar that holds it.
  using Symbol = uint32_t;

  struct Term {
    std::vector<Symbol> factors;  ///< Sorted.
    int64_t coefficient = 0;
    auto operator<=>(const Term&) const = default;
  };

  Size(int64_t constant = 0) : constant_(constant) {}
  static Size symbol(Symbol symbol);

  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  /// Throws NeedsConstant if the size is symbolic.
  [[nodiscard]] int64_t value() const;
  [[nodiscard]] std::vector<Symbol> symbols() const;
  [[nodiscard]] int64_t constant_term() const { return constant_; }
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  /// The value if it is known, and otherwise a typical extent. For costs only.
  [[nodiscard]] int64_t guess() const { return is_constant() ? constant_ : 1024; }
  /// The absolute value when every symbol is large, which ranks the strides of one array.
  [[nodiscard]] double magnitude() const;

  /// Its value in a run whose scalars lie in these buffers. Only the whole has to fit, so terms may wrap.
  [[nodiscard]] int64_t evaluate(char* const* buffers) const {
    auto sum = static_cast<uint64_t>(constant_);
    for (const Term& term : terms_) {
      auto part = static_cast<uint64_t>(term.coefficient);
      for (const Symbol factor : term.factors) part *= *reinterpret_cast<const uint64_t*>(buffers[factor]);
      sum += part;
    }
    return static_cast<int64_t>(sum);
  }

  /// Arithmetic throws Unsupported when a coefficient leaves int64.
  friend Size operator+(Size left, const Size& right);
  friend Size operator*(const Size& left, const Size& right);
  friend Size operator-(const Size& left, const Size& right) { return left + right * -1; }
  /// An order for sets and maps, which says nothing about which is larger.
  auto operator<=>(const Size&) const = default;

  friend std::string to_string(const Size& size);

 private:
  void add(Term term);

  int64_t constant_;
  std::vector<Term> terms_;  ///< Sorted by factors, none with a zero coefficient.
};

using Sizes = std::vector<Size>;

Size product(const Sizes& sizes);
/// Throws NeedsConstant if any size is symbolic.
std::vector<int64_t> values_of(const Sizes& sizes);
/// As Python prints a tuple.
std::string to_string(const Sizes& sizes);

}  // namespace jitscope
