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
  /// The names of the dials that had several values, or were inputs.
  [[nodiscard]] std::set<std::string> varying_dials(FunctionId function) const;

 private:
  /// A recorded pattern whose facts agree with a form's.
  struct Precedent {
    PatternPtr pattern;
    /// For each of its dials, the position of the same one in the form's pattern, or -1.
    std::vector<int32_t> positions;
    /// What one of the two has and the other lacks.
    int64_t unshared_dials = 0;
    int64_t unknown_facts = 0;
  };

  const std::vector<Precedent>& precedents_for(FormId form);
  static bool was_ever_pinned(const std::vector<Precedent>& precedents, const Dial& dial);

  const Recording& recording_;
  /// By function. Those that differ only in the values of their dials count once.
  std::map<FunctionId, std::vector<PatternPtr>> patterns_;
  /// By form, once asked for.
  std::vector<std::vector<Precedent>> precedents_;
};

}  // namespace jitscope::replay
