#include "engine/policy/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "engine/core/hash.h"

namespace jitscope {
namespace {

/// An extent of 1 would broadcast, and one of 0 has no strides.
bool asks_for_freedom(const Dial& dial) {
  return dial.is_wanted && (dial.kind != Dial::Kind::extent || dial.value >= 2);
}

}  // namespace

const Dial* Pattern::dial_on(uint64_t subject) const {
  const auto found = std::ranges::find(dials, subject, &Dial::subject);
  return found == dials.end() ? nullptr : &*found;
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
  for (const Dial& dial : dials) {
    hash.add(dial.subject).add(dial.is_free ? 1 : 0).add(dial.is_free ? dial.same_as : dial.value);
  }
  return hash.value();
}

PatternPtr facts_that_carry_over(const Pattern& wider, const Pattern& pattern) {
  uint64_t varying = 0;
  for (size_t position = 0; position < wider.dials.size(); ++position) {
    const Dial* own = pattern.dial_on(wider.dials[position].subject);
    if (own == nullptr || own->is_free) varying |= bit_for_dial(position);
  }
  Pattern carried;
  std::ranges::copy_if(wider.facts, std::back_inserter(carried.facts),
                       [&](const Fact& fact) { return fact.is_computed && (fact.inputs & varying) == 0; });
  return carried.facts.empty() ? nullptr : std::make_shared<const Pattern>(std::move(carried));
}

void settle_dials(std::span<Dial> dials) {
  for (size_t position = 0; position < dials.size(); ++position) {
    Dial& dial = dials[position];
    dial.same_as = -1;
    dial.is_free = asks_for_freedom(dial) && !dial.is_pinned;
    if (!dial.is_free || dial.kind != Dial::Kind::extent) continue;
    dial.is_free = std::ranges::none_of(dials, [&](const Dial& other) {
      return other.array == dial.array &&
             (other.value == 0 || (asks_for_freedom(other) && !other.has_regular_strides));
    });
    for (size_t earlier = 0; dial.is_free && dial.same_as < 0 && earlier < position; ++earlier) {
      const Dial& other = dials[earlier];
      if (other.kind == Dial::Kind::extent && other.is_free && other.value == dial.value) {
        dial.same_as = static_cast<int32_t>(earlier);
      }
    }
  }
}

std::string Dial::text_of(int64_t some_value) const {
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
  const auto takes_in = [&](const Dial& dial) {
    const Dial* own = narrow.dial_on(dial.subject);
    if (own == nullptr) return true;
    if (!dial.is_free) return !own->is_free && own->value == dial.value;
    const Dial* twin = dial.same_as < 0 ? nullptr : narrow.dial_on(wide.dials[dial.same_as].subject);
    return (dial.kind != Dial::Kind::extent || own->value >= 2) &&
           (twin == nullptr || (twin->value == own->value && twin->is_free == own->is_free));
  };
  // A replay may know what follows from a constant, but the program did not, and the two must decide alike.
  const bool computes = std::ranges::any_of(
      narrow.dials, [](const Dial& dial) { return dial.is_free && dial.kind != Dial::Kind::extent; });
  return wide.device == narrow.device && std::ranges::any_of(wide.dials, &Dial::is_free) &&
         facts_agree(wide, narrow, computes) && std::ranges::all_of(wide.dials, takes_in);
}

double work_of(const Pattern& pattern, std::span<const uint32_t> columns, const int64_t* values) {
  double largest = 0;
  double items = 1;
  double counts = 1;
  size_t column = 0;
  for (uint32_t position = 0; position < pattern.dials.size(); ++position) {
    const Dial& dial = pattern.dials[position];
    const bool is_column = column < columns.size() && columns[column] == position;
    const double value = std::max(1.0, static_cast<double>(is_column ? values[column++] : dial.value));
    if (dial.kind == Dial::Kind::extent) {
      items = dial.array == static_cast<int32_t>(position) ? value : items * value;
      largest = std::max(largest, items);
    } else if (dial.kind != Dial::Kind::real) {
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
