#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/policy/policy.h"
#include "engine/records/tally.h"
#include "engine/replay/outcome.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// A policy, and the stats that a program would have kept of what it did.
class Ledger {
 public:
  struct Account {
    /// Null once the function is retired.
    FunctionPolicy* policy = nullptr;
    Tally tally;
    std::optional<FunctionStatus> last_status;
    int64_t peak_entries = 0;
    /// It holds the stats of a process that has ended, and the next one adds to them.
    bool is_carried_over = false;
  };

  using Listener = std::function<void(FunctionId, const Decision&)>;

  explicit Ledger(Listener listener = {});

  void apply(FunctionId function, const Input& input, int64_t now_ns);
  /// Retires every function.
  void end_process();
  /// Null if the function was never introduced.
  [[nodiscard]] Account* account(FunctionId function) const {
    return function < accounts_.size() ? accounts_[function].get() : nullptr;
  }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  /// For each function that the recording has stats of. What no setting changes is taken from those.
  [[nodiscard]] Outcome close(const Recording& recording) const;

 private:
  void open_account(FunctionId function, const input::Introduced& introduced);

  std::vector<std::unique_ptr<Account>> accounts_;
  int64_t peak_bytes_ = 0;
  Policy policy_;
};

}  // namespace jitscope::replay
