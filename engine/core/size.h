#pragma once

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

  Size(int64_t constant = 0) : constant_(constant) {}
  static Size symbol(Symbol symbol);

  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  /// Throws Unsupported if the size is symbolic.
  [[nodiscard]] int64_t value() const;
  [[nodiscard]] std::vector<Symbol> symbols() const;

  /// Arithmetic throws Unsupported when a coefficient leaves int64.
  friend Size operator+(Size left, const Size& right);
  friend Size operator*(const Size& left, const Size& right);
  friend Size operator-(const Size& left, const Size& right) { return left + right * -1; }
  bool operator==(const Size&) const = default;

  friend std::string to_string(const Size& size);

 private:
  struct Term {
    std::vector<Symbol> factors;  ///< Sorted.
    int64_t coefficient = 0;
    bool operator==(const Term&) const = default;
  };

  void add(Term term);

  int64_t constant_;
  std::vector<Term> terms_;  ///< Sorted by factors, none with a zero coefficient.
};

using Sizes = std::vector<Size>;

Size product(const Sizes& sizes);
/// Throws Unsupported if any size is symbolic.
std::vector<int64_t> values_of(const Sizes& sizes);
/// As Python prints a tuple.
std::string to_string(const Sizes& sizes);

}  // namespace jitscope
