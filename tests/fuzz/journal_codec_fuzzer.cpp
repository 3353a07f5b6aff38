#include <array>
#include <utility>

#include "engine/core/errors.h"
#include "storage/format/journal_codec.h"

using namespace jitscope;
using namespace jitscope::storage;

namespace {

const auto kinds = []<size_t... position>(std::index_sequence<position...>) {
  return std::array{kind_of(Input(std::in_place_index<position>))...};
}(std::make_index_sequence<std::variant_size_v<Input>>());

PatternPtr load(int64_t /*key*/) {
  static const auto pattern = std::make_shared<const Pattern>(Pattern{.symbols = std::vector<Symbol>(3)});
  return pattern;
}

int64_t save(const Pattern& /*pattern*/) { return 1; }

/// Decodes a record as the kind with that number, or as a schema or a pattern, and encodes it again.
std::string repacked(size_t kind, std::string_view bytes) {
  if (kind < kinds.size()) return encode_input(decode_input(kinds[kind], bytes, load), save);
  if (kind == kinds.size()) return encode_schema(decode_schema(bytes, load), save);
  const Pattern pattern = decode_pattern(bytes);
  expect(size_class_of(work_of(pattern)) < 64, "its work has a size class");
  // This follows the positions that its symbols hold.
  covers(pattern, pattern);
  return encode_pattern(pattern);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0) return 0;
  const size_t kind = static_cast<uint8_t>(data[0]) % (kinds.size() + 2);
  std::string packed;
  try {
    packed = repacked(kind, {data + 1, size - 1});
  } catch (const UserError&) {
    return 0;
  }
  expect(repacked(kind, packed) == packed, "the record survives being packed again");
  return 0;
}
