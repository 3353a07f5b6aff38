#pragma once

#include <functional>
#include <set>
#include <vector>

#include "engine/policy/call_protocol.h"
#include "engine/replay/fit.h"
#include "engine/replay/simulation.h"

namespace jitscope::replay {

/// Stands in for guards, capture and the compiler, with the patterns and costs of a recording.
class SimulatedEntries {
 public:
  /// Gives the policy an input at that time.
  using Apply = std::function<void(FunctionId, const Input&, int64_t now_ns)>;

  SimulatedEntries(Model& model, Apply apply);

  void begin_process();
  /// Those from before the recording.
  void adopt(FunctionId function, const EntryCache& cache);

  [[nodiscard]] bool fits(const CacheEntry& held, const Call& call) const {
    const Recording& recording = model_.recording;
    Fit& fit = built(held).fits[call.schema & fit_mask_];
    if (fit.schema() != call.schema) fit = Fit(*held.pattern, recording.schemas[call.schema].schema);
    return held.pattern->device == call.device && fit.holds_for(recording.values_of(call));
  }
  /// Gives whether it has added an entry whose costs are estimates.
  bool capture(const FunctionPolicy& policy, Call& call);
  void compile(const CacheEntry& entry, Call& call, bool waits);
  static bool is_compiled(const CacheEntry& entry, int64_t now_ns) {
    return built(entry).done_at_ns <= now_ns;
  }
  [[nodiscard]] bool is_compiling(int64_t now_ns) const { return now_ns < compiler_free_at_ns_; }
  void install(FunctionId function, const CacheEntry& entry, bool has_waited, int64_t now_ns);
  /// After a call that was sent to the graph. The first builds what follows its callbacks.
  void note_run(const FunctionPolicy& policy, const CacheEntry& entry, Call& call);

 private:
  /// The attachment of a simulated entry.
  struct Built {
    BuildCost cost;
    /// Of a background compile.
    int64_t done_at_ns = 0;
    int64_t setup_ns = 0;
    bool has_run = false;
    protocol::IdleWatch idle;
    /// Each schema has one place here, which it may share.
    std::vector<Fit> fits;
  };

  static Built& built(const CacheEntry& entry) { return *static_cast<Built*>(entry.attachment.get()); }

  Model& model_;
  Apply apply_;
  size_t fit_mask_;
  /// Above any that a program has handed out.
  EntryId last_entry_ = EntryId{1} << 31;
  int64_t compiler_free_at_ns_ = INT64_MIN;
  /// Those whose compiler has been loaded.
  std::set<Device> set_up_;
};

}  // namespace jitscope::replay
