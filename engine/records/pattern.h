#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/core/device.h"
#include "engine/records/ids.h"

namespace jitscope {

/// Something about a call that no setting could turn into an input: a dtype, a flag, which function `f` is.
struct Fact {
  /// A hash of the way to the object and of what was asked, so it means the same in every capture.
  uint64_t subject = 0;
  uint64_t value = 0;
  /// The symbol of the container that it lies in, or -1.
  int32_t within = -1;
  /// False if it is true of the call, but no guard demands it.
  bool is_tested = true;
  /// It follows from numbers that are inputs, as `n > 5` does.
  bool is_computed = false;
  /// A bit for each symbol that it follows from; the last stands for all later ones. Sessions leave it out.
  uint64_t inputs = 0;
};

/// A size, length or number, which a capture takes either as a constant or as an input.
struct Symbol {
  enum class Kind : uint8_t { extent, length, integer, real };

  /// As people and profiles say it: "x.shape[0]", "self.rate", "len(layers)".
  std::string name;
  Kind kind = Kind::integer;
  /// In the call that was captured. For a float, its bits.
  int64_t value = 0;
  uint64_t subject = 0;
  int32_t within = -1;
  /// For an extent: the first symbol of its array, and an earlier free extent that it must equal.
  int32_t array = -1;
  int32_t same_as = -1;
  bool is_argument = false;
  /// An input whatever the settings.
  bool is_marked = false;
  /// For an extent: each axis outside it spans the one inside.
  bool has_regular_strides = true;
  /// The policy asked for an input.
  bool is_wanted = false;
  /// Capture needed the value all the same.
  bool is_pinned = false;
  bool is_free = false;

  [[nodiscard]] bool is_number() const { return kind == Kind::integer || kind == Kind::real; }
  /// One of its values, for people.
  [[nodiscard]] std::string text_of(int64_t some_value) const;
  [[nodiscard]] std::string text() const { return is_free ? "any" : text_of(value); }
};

/// What a capture relied on, without Python. It says which calls an entry fits, and is the signature of the
/// call that was captured.
struct Pattern {
  /// An extent of an array that was reached a second way, and has no symbols of its own there.
  struct Alias {
    uint64_t subject = 0;
    uint32_t symbol = 0;
  };

  /// Its dtypes, ranks and flags in words, which stay the same from run to run and under any widening.
  std::string kind;
  /// Sorted by subject.
  std::vector<Fact> facts;
  /// A container comes before what it holds.
  std::vector<Symbol> symbols;
  /// Other tuned functions.
  std::vector<FunctionId> inlined;
  int64_t nodes = 0;
  /// The copies of constant arrays.
  int64_t held_bytes = 0;
  /// What CPython would spend on the work that the graph speeds up, going by sizes and trip counts.
  int64_t eager_guess_ns = 0;
  /// Integers may be trip counts.
  bool has_loop = false;
  /// Its graphs loop, or may come to after a callback, so they could take many times as long as Python.
  bool may_repeat = false;
  /// Such calls cannot be captured.
  bool is_refusal = false;
  std::vector<Alias> aliases;
  /// An entry serves the calls on one device. No fact says so.
  Device device;

  [[nodiscard]] const Symbol* symbol_on(uint64_t subject) const;
  [[nodiscard]] const Fact* fact_on(uint64_t subject) const;
  /// Equal for two patterns that fit the same calls.
  [[nodiscard]] uint64_t reach() const;
};

using PatternPtr = std::shared_ptr<const Pattern>;

/// What the signatures of many calls share. Each adds the values of the columns.
struct CallSchema {
  static constexpr size_t most_columns = 32;

  SchemaId id = 0;
  PatternPtr pattern;
  /// Holds more facts that are true of the calls, or is null.
  PatternPtr also;
  /// Positions among the pattern's symbols, ascending. The other symbols have the pattern's values.
  std::vector<uint32_t> columns;
};

constexpr uint64_t bit_for_symbol(size_t position) { return uint64_t{1} << (position < 63 ? position : 63); }

/// The computed facts of `wider`, captured on a call that `pattern` fits, that are true of every such call.
PatternPtr facts_that_carry_over(const Pattern& wider, const Pattern& pattern);

/// Sets `is_free` and `same_as` as capture would, from what is wanted and what is pinned.
void settle_symbols(std::span<Symbol> symbols);

/// Whether no fact that `tested` demands has another value in `known`.
bool facts_agree(const Pattern& tested, const Pattern& known, bool with_computed = true);
/// Whether `wide` has an input, and fits every call that `narrow` does.
bool covers(const Pattern& wide, const Pattern& narrow);

/// A measure of a call's work: the items of its largest array, times the integers that may be trip counts.
double work_of(const Pattern& pattern, std::span<const uint32_t> columns = {},
               const int64_t* values = nullptr);
/// Class n holds the work from 2^n up to twice that.
uint8_t size_class_of(double work);

}  // namespace jitscope
