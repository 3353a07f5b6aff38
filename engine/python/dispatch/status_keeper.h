#pragma once

#include <set>
#include <string>
#include <vector>

#include <optional>
#include "engine/policy/function_policy.h"
#include "engine/python/dispatch/reporter.h"

namespace jitscope::python {

/// Keeps the reasons why a unit's work was not compiled, and reports its status whenever that changes.
class StatusKeeper {
 public:
  /// A reason with no line of its own gets that of `info`.
  StatusKeeper(const FunctionInfo& info, Reporter& reporter) : info_(info), reporter_(reporter) {}

  /// Before anything else but `note_call`.
  void follow(const FunctionPolicy& policy);
  void update();

  void note_call() { has_been_called_ = true; }
  /// Some of its calls go unrecorded.
  void note_let_go(Why why);
  void note_timed_loop(int line);
  void note_inlined_into(const std::string& caller);
  /// It ran in CPython instead of as a graph.
  void note_fallback(Fallback why);
  void note_host_work(Fallback why, Device device);
  void note_full_precision(Fallback why);

  [[nodiscard]] const FunctionStatus& status() const { return status_; }
  /// The latest comes last.
  [[nodiscard]] const std::vector<Fallback>& fallbacks() const { return fallbacks_; }
  /// Host work and full precision, which have no bearing on the status.
  [[nodiscard]] const std::vector<Fallback>& remarks() const { return remarks_; }

 private:
  void locate(Fallback& why) const;
  void add_remark(Fallback why);
  [[nodiscard]] FunctionStatus present_status() const;

  const FunctionInfo& info_;
  Reporter& reporter_;
  const FunctionPolicy* policy_ = nullptr;
  FunctionStatus status_;
  std::vector<Fallback> fallbacks_;
  int repeated_fallbacks_ = 0;
  std::vector<Fallback> remarks_;
  std::set<std::string> inlined_into_;
  bool has_been_called_ = false;
  std::optional<Why> why_let_go_;
  std::set<int> timed_loops_;
};

}  // namespace jitscope::python
