#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/replay/outcome.h"
#include "storage/analysis/findings.h"

namespace jitscope::storage {

/// How much sooner than under plain Python a run ends.
struct Savings {
  struct Part {
    Estimate saved;
    /// Calls whose like never ran in CPython. They count as saving nothing.
    int64_t uncompared_calls = 0;
  };

  /// With the cost of recording, which is in no function's part.
  Part whole;
  std::map<FunctionId, Part> functions;

  static Savings of(const replay::Outcome& outcome);
};

/// What `report` and the Summary say of a session.
struct Review {
  std::vector<Finding> findings;
  /// Only a session that has ended, and that replays in a moment, has them.
  std::optional<Savings> savings;
};

/// It replays the session, so that savings and remedies rest on the model that what-ifs and the tuner use.
Review review_session(SessionReader& session, const Samples& samples, std::stop_token stop = {});

/// As in "1.2 s (0.9 s to 1.6 s)".
std::string with_range(const Estimate& estimate);
/// It continues "The run would".
std::string describe_gain(const Estimate& gain);

}  // namespace jitscope::storage
