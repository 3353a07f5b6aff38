#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/function_policy.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// Stands in for capture: it says what pattern a call would have got, going by the recorded ones.
class CaptureModel {
 public:
  explicit CaptureModel(const Recording& recording);

  /// For a call whose signature is known.
  [[nodiscard]] Pattern capture(const Call& call, const FunctionPolicy& policy);
  /// The names of the symbols that had several values, or were inputs.
  [[nodiscard]] std::set<std::string> varying_symbols(FunctionId function) const;

 private:
  /// A recorded pattern whose facts agree with a schema's.
  struct Precedent {
    PatternPtr pattern;
    /// For each of its symbols, the position of the same one in the schema's pattern, or -1.
    std::vector<int32_t> positions;
    /// What one of the two has and the other lacks.
    int64_t unshared_symbols = 0;
    int64_t unknown_facts = 0;
  };

  const std::vector<Precedent>& precedents_for(SchemaId schema);
  static bool was_ever_pinned(const std::vector<Precedent>& precedents, const Symbol& symbol);

  const Recording& recording_;
  /// By function. Those that differ only in the values of their symbols count once.
  std::map<FunctionId, std::vector<PatternPtr>> patterns_;
  /// By schema, once asked for.
  std::vector<std::vector<Precedent>> precedents_;
};

}  // namespace jitscope::replay
