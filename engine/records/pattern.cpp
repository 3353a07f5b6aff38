#include "engine/records/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "engine/core/hash.h"

namespace jitscope {
namespace {

/// An extent of 1 would broadcast, and one of 0 has no strides.
bool asks_for_freedom(const Symbol& symbol) {
  return symbol.is_wanted && (symbol.kind != Symbol::Kind::extent || symbol.value >= 2);
}

}  // namespace

const Symbol* Pattern::symbol_on(uint64_t subject) const {
  const auto found = std::ranges::find(symbols, subject, &Symbol::subject);
  return found == symbols.end() ? nullptr : &*found;
}

const Fact* Pattern::fact_on(uint64_t subject) const {
  const auto found = std::ranges::lower_bound(facts, subject, {}, &Fact::subject);
  return found == facts.end() || found->subject != subject ? nullptr : &*found;
}

uint64_t Pattern::reach() const {
  Hash hash;
  hash.add(device.code());
  for (const Fact& fact : facts) {
    if (fact.is_tested) hash.add(fact.subject).add(fact.value);
  }
  for (const Symbol& symbol : symbols) {
    hash.add(symbol.subject).add(symbol.is_free ? 1 : 0).add(symbol.is_free ? symbol.same_as : symbol.value);
  }
  return hash.value();
}

PatternPtr facts_that_carry_over(const Pattern& wider, const Pattern& pattern) {
  uint64_t varying = 0;
  for (size_t position = 0; position < wider.symbols.size(); ++position) {
    const Symbol* own = pattern.symbol_on(wider.symbols[position].subject);
    if (own == nullptr || own->is_free) varying |= bit_for_symbol(position);
  }
  Pattern carried;
  std::ranges::copy_if(wider.facts, std::back_inserter(carried.facts),
                       [&](const Fact& fact) { return fact.is_computed && (fact.inputs & varying) == 0; });
  return carried.facts.empty() ? nullptr : std::make_shared<const Pattern>(std::move(carried));
}

void settle_symbols(std::span<Symbol> symbols) {
  for (size_t position = 0; position < symbols.size(); ++position) {
    Symbol& symbol = symbols[position];
    symbol.same_as = -1;
    symbol.is_free = asks_for_freedom(symbol) && !symbol.is_pinned;
    if (!symbol.is_free || symbol.kind != Symbol::Kind::extent) continue;
    symbol.is_free = std::ranges::none_of(symbols, [&](const Symbol& other) {
      return other.array == symbol.array &&
             (other.value == 0 || (asks_for_freedom(other) && !other.has_regular_strides));
    });
    for (size_t earlier = 0; symbol.is_free && symbol.same_as < 0 && earlier < position; ++earlier) {
      const Symbol& other = symbols[earlier];
      if (other.kind == Symbol::Kind::extent && other.is_free && other.value == symbol.value) {
        symbol.same_as = static_cast<int32_t>(earlier);
      }
    }
  }
}

std::string Symbol::text_of(int64_t some_value) const {
  return kind == Kind::real ? fmt::format("{}", std::bit_cast<double>(some_value))
                            : std::to_string(some_value);
}

bool facts_agree(const Pattern& tested, const Pattern& known, bool with_computed) {
  auto other = known.facts.begin();
  for (const Fact& fact : tested.facts) {
    while (other != known.facts.end() && other->subject < fact.subject) ++other;
    if (other == known.facts.end()) break;
    const bool counts = fact.is_tested && (with_computed || !fact.is_computed);
    if (counts && other->subject == fact.subject && other->value != fact.value) return false;
  }
  return true;
}

bool covers(const Pattern& wide, const Pattern& narrow) {
  const auto takes_in = [&](const Symbol& symbol) {
    const Symbol* own = narrow.symbol_on(symbol.subject);
    if (own == nullptr) return true;
    if (!symbol.is_free) return !own->is_free && own->value == symbol.value;
    const Symbol* twin =
        symbol.same_as < 0 ? nullptr : narrow.symbol_on(wide.symbols[symbol.same_as].subject);
    return (symbol.kind != Symbol::Kind::extent || own->value >= 2) &&
           (twin == nullptr || (twin->value == own->value && twin->is_free == own->is_free));
  };
  // A replay may know what follows from a constant, but the program did not, and the two must decide alike.
  const bool computes = std::ranges::any_of(narrow.symbols, [](const Symbol& symbol) {
    return symbol.is_free && symbol.kind != Symbol::Kind::extent;
  });
  return wide.device == narrow.device && std::ranges::any_of(wide.symbols, &Symbol::is_free) &&
         facts_agree(wide, narrow, computes) && std::ranges::all_of(wide.symbols, takes_in);
}

double work_of(const Pattern& pattern, std::span<const uint32_t> columns, const int64_t* values) {
  double largest = 0;
  double items = 1;
  double counts = 1;
  size_t column = 0;
  for (uint32_t position = 0; position < pattern.symbols.size(); ++position) {
    const Symbol& symbol = pattern.symbols[position];
    const bool is_column = column < columns.size() && columns[column] == position;
    const double value = std::max(1.0, static_cast<double>(is_column ? values[column++] : symbol.value));
    if (symbol.kind == Symbol::Kind::extent) {
      items = symbol.array == static_cast<int32_t>(position) ? value : items * value;
      largest = std::max(largest, items);
    } else if (symbol.kind != Symbol::Kind::real) {
      counts *= value;
    }
  }
  constexpr double most_work = 0x1p62;
  return std::min(most_work, largest == 0 ? counts : largest * (pattern.has_loop ? counts : 1));
}

uint8_t size_class_of(double work) {
  return static_cast<uint8_t>(std::bit_width(static_cast<uint64_t>(work) | 1) - 1);
}

}  // namespace jitscope
