#include "storage/format/pattern_table.h"

#include <memory>
#include <unordered_map>

#include "engine/core/hash.h"
#include "storage/format/varint.h"

namespace jitscope::storage {

PatternLoader pattern_loader(Database& session) {
  return [&session, patterns = std::unordered_map<int64_t, PatternPtr>()](int64_t key) mutable {
    PatternPtr& pattern = patterns[key];
    if (pattern) return pattern;
    Query row = session.query("SELECT data FROM patterns WHERE id = ?", key);
    if (!row.next()) varint::report_damage("a pattern is missing");
    std::string_view packed;
    row.read(packed);
    return pattern = std::make_shared<const Pattern>(decode_pattern(packed));
  };
}

PatternSaver pattern_saver(Database& session) {
  return [&session](const Pattern& pattern) {
    const std::string packed = encode_pattern(pattern);
    const auto key = static_cast<int64_t>(hash_of(packed) >> 1 | 1);
    session.run("INSERT OR IGNORE INTO patterns VALUES (?, ?)", key, Blob{packed});
    return key;
  };
}

}  // namespace jitscope::storage
