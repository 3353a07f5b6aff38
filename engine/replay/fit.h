#pragma once

#include <cstdint>
#include <vector>

#include "engine/records/pattern.h"

namespace jitscope::replay {

/// Stands in for an entry's guards, on the calls of one schema. What the schema says nothing of passes.
class Fit {
 public:
  Fit() = default;
  Fit(const Pattern& entry, const CallSchema& schema);

  [[nodiscard]] SchemaId schema() const { return schema_; }
  [[nodiscard]] bool holds_for(const int64_t* values) const {
    bool holds = is_possible_;
    for (const Check& check : checks_) holds = holds && check.holds_for(values);
    return holds;
  }

 private:
  struct Operand {
    /// -1 for a constant.
    int32_t column = -1;
    int64_t constant = 0;

    [[nodiscard]] int64_t in(const int64_t* values) const { return column < 0 ? constant : values[column]; }
  };

  struct Check {
    Operand left;
    Operand right;
    bool is_lower_bound = false;

    [[nodiscard]] bool holds_for(const int64_t* values) const {
      return is_lower_bound ? left.in(values) >= right.in(values) : left.in(values) == right.in(values);
    }
  };

  static Operand operand_for(const Symbol& symbol, const CallSchema& schema);
  void add(Check check);

  SchemaId schema_ = 0;
  bool is_possible_ = false;
  std::vector<Check> checks_;
};

/// Whether no fact that `pattern` demands is false of the schema's calls.
bool facts_allow(const Pattern& pattern, const CallSchema& schema);

}  // namespace jitscope::replay
