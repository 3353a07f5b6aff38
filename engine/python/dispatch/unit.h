#pragma once

#include <optional>
#include <vector>

#include "engine/python/capture/flow/capture.h"
#include "engine/python/dispatch/live_policy.h"
#include "engine/python/dispatch/signature_reader.h"
#include "engine/python/dispatch/status_keeper.h"

namespace jitscope::python {

/// A stretch of code that has a policy, entries and a row in the report: a function or a loop. The other
/// parts of this folder take one as their context, and know nothing of how its calls come in.
class Unit {
 public:
  /// `own` is what its decorator set; nothing if a recording adopted it. `code` may be None. A loop says
  /// in `info` how many instructions it has.
  Unit(py::object code, const FunctionInfo& info, std::optional<std::vector<Assignment>> own);
  ~Unit();
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  [[nodiscard]] FunctionId id() const { return id_; }
  [[nodiscard]] const FunctionInfo& info() const { return introduced_.info; }
  [[nodiscard]] const std::vector<Assignment>& own_settings() const { return introduced_.own_settings; }
  [[nodiscard]] py::handle code() const { return code_; }
  /// 0 unless it has been announced in a recording.
  [[nodiscard]] uint32_t recording() const { return reporter.recording(); }

  /// Catches up with changed settings, and with the start or end of a recording. `policy` needs it once.
  void refresh() {
    live_.catch_up();
    if (policy_ == nullptr || recording() != live_.recording()) announce();
  }
  [[nodiscard]] FunctionPolicy& policy() const { return *policy_; }
  /// Without enrolling it, so that a guard may ask.
  [[nodiscard]] Settings settings_if_called() const;
  [[nodiscard]] bool is_enrolled() const { return policy_ != nullptr; }
  [[nodiscard]] int threads() const;

  /// Whether mixed precision reaches its NumPy arrays. A function that a recording adopted must behave as it
  /// does without, so an `autocast` block alone leaves its arrays as they are.
  [[nodiscard]] bool may_cover_arrays(const Settings& settings) const {
    return is_jitted_ || settings.precision != Precision::keep;
  }
  [[nodiscard]] bool is_jitted() const { return is_jitted_; }
  /// It is jitted and refers to `jitscope.autocast`, so a call may lower its precision midway.
  [[nodiscard]] bool mentions_autocast() const { return mentions_autocast_; }
  void set_mentions_autocast(bool mentions) { mentions_autocast_ = mentions; }

  /// With the inputs that the policy asks for. Nothing if it takes longer than the policy allows.
  std::optional<Capture> capture(Slots& slots);
  void mark_inlined(const std::vector<FunctionId>& callees) const;

 private:
  void announce();

  FunctionId id_;
  py::object code_;
  bool is_jitted_;
  bool mentions_autocast_ = false;
  input::Introduced introduced_;
  LivePolicy& live_ = LivePolicy::shared();
  FunctionPolicy* policy_ = nullptr;

 public:
  Reporter reporter;
  StatusKeeper status;
  SignatureReader signatures;
  CodeCache codes;
  /// For `explain`.
  std::vector<Missed::Difference> last_miss;
};

}  // namespace jitscope::python
