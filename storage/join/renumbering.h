#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/records/call.h"
#include "engine/records/inputs.h"
#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// The ids that a joined session has handed out.
class JoinedIds {
 public:
  /// What makes two processes' functions one. Their files may lie in different places.
  using FunctionKey = std::tuple<std::string, std::string, int64_t>;

  /// Those that the session uses already stay as they are.
  explicit JoinedIds(Database& session);

 private:
  friend class Renumbering;

  uint32_t last_function_ = 0;
  uint32_t last_entry_ = 0;
  uint32_t last_schema_ = 0;
  /// A process may have several of one key, such as a function that it decorates again and again.
  std::map<FunctionKey, std::vector<FunctionId>> functions_;
};

/// Turns the ids of one session into those of the session that it is joined into. 0 stays 0.
class Renumbering {
 public:
  explicit Renumbering(JoinedIds& joined) : joined_(joined) {}

  /// Pairs the functions that are new in `source` with those of other processes.
  void learn_functions(Database& source);

  FunctionId function(int64_t id) { return look_up(functions_, joined_.last_function_, id); }
  EntryId entry(int64_t id) { return look_up(entries_, joined_.last_entry_, id); }
  SchemaId schema(int64_t id) { return look_up(schemas_, joined_.last_schema_, id); }

  void apply_to(std::span<Call> calls);
  void apply_to(Pattern& pattern);
  /// Without its patterns.
  void apply_to(Input& input);

 private:
  using Ids = std::unordered_map<int64_t, uint32_t>;

  static uint32_t look_up(Ids& ids, uint32_t& last, int64_t id);

  JoinedIds& joined_;
  Ids functions_;
  Ids entries_;
  Ids schemas_;
  std::map<JoinedIds::FunctionKey, size_t> paired_;
  int64_t last_input_ = 0;
};

}  // namespace jitscope::storage
