#include "engine/python/dispatch/precision_sampler.h"

#include <algorithm>
#include <bit>

#include "engine/core/clock.h"
#include "engine/python/api/imports.h"
#include "engine/python/execution/call_stack.h"
#include "engine/python/execution/float_errors.h"

namespace jitscope::python {
namespace {

/// Shorter graphs run once more for their times, so that neither side is the cold one.
constexpr int64_t longest_rerun_ns = 10'000'000;

/// Whether running it again, and dropping the result, is something that the program cannot notice.
bool is_pure(const CapturedGraph& captured) {
  return !captured.leaves_traces() && std::ranges::all_of(captured.exits, [](const ExitPlan& exit) {
    return exit.recipe->stores.empty();
  });
}

std::shared_ptr<const CompiledGraph> build_reference(Unit& unit, Slots& slots) {
  const Widener takes_as_input = [&](const Symbol& symbol) { return unit.policy().takes_as_input(symbol); };
  Capture captured = capture(slots, takes_as_input, unit.codes);
  auto reference = std::make_shared<GraphPart>(captured);
  if (is_pure(reference->captured)) reference->compile_now();
  return reference;
}

}  // namespace

CapturedGraph::Outcome PrecisionSampler::run(Unit& unit, GraphPart& mixed, Slots& slots, Call& call) {
  const int64_t start_ns = now_ns();
  CapturedGraph::Outcome outcome = mixed.run_in(unit, slots, call);
  // At ever longer intervals.
  if (!outcome.result || !std::has_single_bit(++runs_) || !is_pure(mixed.captured)) return outcome;
  PrecisionSampled sample{call.entry, slots.call().mixing.precision, 0, now_ns() - start_ns};
  const int64_t sampling_since_ns = now_ns();

  OpScope& scope = CallStack::of_this_thread().scope;
  const ScopeChange unmixed(scope, scope.in_full_precision());
  VectorCall full_call = slots.call();
  full_call.mixing = {};
  Slots full_slots(full_call);
  if (!reference_) reference_ = build_reference(unit, full_slots);
  const std::shared_ptr<const CompiledGraph> full = reference_;
  const QuietErrorState quiet("ignore");
  const auto timed_run = [&](const CompiledGraph& graph, Slots& own, int64_t& taken_ns) -> py::object {
    if (graph.executable() == nullptr || !graph.fits(own)) return {};
    const int64_t began_ns = now_ns();
    CapturedGraph::Outcome ended = graph.run(own, unit.threads());
    taken_ns = now_ns() - began_ns;
    return std::move(ended.result);
  };
  if (const py::object full_result = timed_run(*full, full_slots, sample.full_ns)) {
    if (sample.full_ns < longest_rerun_ns) {
      timed_run(mixed, slots, sample.mixed_ns);
      timed_run(*full, full_slots, sample.full_ns);
    }
    const py::object error =
        import_module("jitscope._precision").attr("error_between")(outcome.result, full_result);
    sample.error = error.cast<double>();
    unit.reporter.report(sample);
  }
  call.overhead_ns += now_ns() - sampling_since_ns;
  return outcome;
}

}  // namespace jitscope::python
