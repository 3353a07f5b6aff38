#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

#include "engine/replay/recording.h"

namespace jitscope::replay {

/// What building one entry takes.
struct BuildCost {
  int64_t capture_ns = 0;
  int64_t compile_ns = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  /// The code after its callbacks and graph breaks.
  int64_t later_ns = 0;
  int64_t later_nodes = 0;
  int64_t later_bytes = 0;
  bool compiles = true;
  /// The recorded program never built this entry.
  bool is_estimate = false;
  /// It gave up a capture of this function, for want of time.
  bool was_abandoned = false;
};

/// What the recorded program's captures and compiles say of those that it might have made.
class BuildCosts {
 public:
  explicit BuildCosts(const Recording& recording);

  [[nodiscard]] BuildCost of(FunctionId function, const Pattern& pattern) const;
  /// What the first compile of the process for that device takes on top.
  [[nodiscard]] int64_t setup_ns(Device device) const;
  /// Without any, the times are a rule of thumb.
  [[nodiscard]] bool has_seen_a_compile() const { return all_.compiles > 0; }

 private:
  struct Sum {
    /// But its `nodes` are those of the last one.
    BuildCost total;
    int64_t captures = 0;
    int64_t compiles = 0;
    int64_t compiled_nodes = 0;
  };

  /// By each of the keys that `likenesses_of` gives.
  std::unordered_map<uint64_t, Sum> sums_;
  Sum all_;
  std::map<Device, int64_t> setup_ns_;
  /// The longest capture of each that was abandoned.
  std::map<FunctionId, int64_t> abandoned_ns_;
};

/// Equal for a recorded entry and the one that a replay builds in its place.
uint64_t identity_of(FunctionId function, const Pattern& pattern);

}  // namespace jitscope::replay
