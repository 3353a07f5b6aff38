// The part of Dispatcher that deals with mixed precision.

#include <algorithm>
#include <bit>

#include "engine/core/clock.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/execution/call_stack.h"
#include "engine/python/execution/compile_wait.h"
#include "engine/python/execution/float_errors.h"

namespace jitscope::python {
namespace {

/// Shorter graphs run once more for their times, so that neither side is the cold one.
constexpr int64_t longest_rerun_ns = 10'000'000;

/// Whether running it again, and dropping the result, is something that the program cannot notice.
bool is_pure(const CapturedGraph& captured) {
  return !captured.writes_inputs() && std::ranges::all_of(captured.exits, [](const ExitPlan& exit) {
    return exit.recipe->stores.empty();
  });
}

}  // namespace

bool Dispatcher::keeps_rules_of(const VectorCall& outer) const {
  const auto keeps_under = [&](const Settings& settings) {
    const OpScope scope{outer.mixing.precision, {}, outer.mixing.covers_arrays, outer.math};
    const OpScope inner = scope.inside(settings, is_jitted_);
    return outer.mixing == inner.mixing(settings) && outer.math == inner.math_under(settings) &&
           (settings.device == outer.device || settings.device == global_settings().device);
  };
  const FunctionInfo& info = introduced_.info;
  return policy_ != nullptr ? keeps_under(policy_->settings())
                            : keeps_under(resolve_settings(SettingsStore::shared().changes(), info.module,
                                                           info.name, introduced_.own_settings));
}

std::shared_ptr<Dispatcher::Segment> Dispatcher::capture_twin(Slots& slots) {
  Capture captured = capture_as_advised(slots, nullptr);
  auto twin = std::make_shared<Segment>(Segment{.guards = std::move(captured.guards)});
  if (auto* graph = std::get_if<CapturedGraph>(&captured.outcome); graph != nullptr && is_pure(*graph)) {
    twin->captured = std::move(*graph);
    twin->executable = compile_now(twin->captured.graph, {twin->captured.device}).executable;
  }
  return twin;
}

CapturedGraph::Outcome Dispatcher::run_and_sample_precision(Entry& entry, Slots& slots, Call& call) {
  const int64_t start_ns = now_ns();
  CapturedGraph::Outcome outcome = run_segment(entry, slots, call);
  // At ever longer intervals.
  if (!outcome.result || !std::has_single_bit(++entry.mixed_runs) || !is_pure(entry.captured)) return outcome;
  PrecisionSampled sample{call.entry, slots.call().mixing.precision, 0, now_ns() - start_ns};
  const int64_t sampling_since_ns = now_ns();

  OpScope& scope = CallStack::of_this_thread().scope;
  const ScopeChange unmixed(scope, scope.in_full_precision());
  VectorCall full_call = slots.call();
  full_call.mixing = {};
  Slots full_slots(full_call);
  if (!entry.twin) entry.twin = capture_twin(full_slots);
  const std::shared_ptr<const Segment> twin = entry.twin;
  const QuietErrorState quiet("ignore");
  const auto run = [&](const Segment& segment, Slots& own, int64_t& taken_ns) -> py::object {
    if (!segment.executable || first_failure(segment.guards.checks, own)) return {};
    const int64_t began_ns = now_ns();
    CapturedGraph::Outcome ended =
        segment.captured.run(*segment.executable, segment.guards, own, threads(), nullptr);
    taken_ns = now_ns() - began_ns;
    return std::move(ended.result);
  };
  if (const py::object reference = run(*twin, full_slots, sample.full_ns)) {
    if (sample.full_ns < longest_rerun_ns) {
      run(entry, slots, sample.mixed_ns);
      run(*twin, full_slots, sample.full_ns);
    }
    const py::object error =
        py::module_::import("jitscope._precision").attr("error_between")(outcome.result, reference);
    sample.error = error.cast<double>();
    report(sample);
  }
  call.overhead_ns += now_ns() - sampling_since_ns;
  return outcome;
}

}  // namespace jitscope::python
