#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/records/event_log.h"

namespace jitscope::storage {

/// Takes code and the program's numbers and strings out of events, for `--no-source`. Names, lines, dtypes,
/// shapes and flags stay. Equal values stay equal, so that a replay still knows which calls an entry fits.
class Redaction {
 public:
  /// The key should be drawn by lot, and never be stored.
  explicit Redaction(std::string_view key);

  void apply_to(EventBatch& batch);
  /// For an expression or a value as Python would write it. Each number or quoted string becomes a token such
  /// as #3fa2c1, except in a shape or a small position.
  [[nodiscard]] std::string masked(std::string_view text) const;
  /// One to one. It keeps the power of two that a number lies above, which stands for a loop's work.
  [[nodiscard]] int64_t scrambled(int64_t number) const;

 private:
  struct Visitor;

  /// SipHash.
  [[nodiscard]] uint64_t keyed(std::string_view bytes) const;
  [[nodiscard]] uint64_t keyed(uint64_t number) const;
  [[nodiscard]] std::string token_for(std::string_view literal) const;

  std::array<unsigned char, 16> key_{};
  /// For each schema that has columns: those that hold numbers.
  std::unordered_map<SchemaId, std::bitset<CallSchema::most_columns>> number_columns_;
  /// Of entries that the journal has spoken of, and whose own event is still to come.
  std::map<EntryId, uint64_t> reaches_;
};

}  // namespace jitscope::storage
