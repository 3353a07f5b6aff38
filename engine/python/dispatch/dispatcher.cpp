#include "engine/python/dispatch/dispatcher.h"

#include "engine/python/api/markers.h"
#include "engine/python/api/residents.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/call_ending.h"
#include "engine/python/dispatch/continuations.h"
#include "engine/python/dispatch/device_call.h"
#include "engine/python/dispatch/limits_of_a_call.h"
#include "engine/python/dispatch/live_host.h"
#include "engine/python/dispatch/resume.h"
#include "engine/python/dispatch/tracing.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

void begin_without_entry(FunctionPolicy& policy, Call& call) {
  call.entry = 0;
  policy.begin(call);
}

}  // namespace

PyObject* Dispatcher::call(Eager eager, PyObject* callable, PyObject* const* arguments, size_t nargsf,
                           PyObject* keyword_names) {
  VectorCall given{callable, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)), keyword_names};
  if (!Marker::is_any_alive()) return serve(eager, given, nargsf);
  try {
    const UnmarkedCall unmarked(given);
    VectorCall call = unmarked.call();
    return serve(eager, call, given.positional);
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

PyObject* Dispatcher::serve(Eager eager, VectorCall& vector_call, size_t nargsf) {
  CallStack& stack = CallStack::of_this_thread();
  const ActivityScope in_the_engine(stack.activity, {Activity::guards, unit_.id()});
  unit_.status.note_call();
  unit_.refresh();
  const Settings& settings = unit_.policy().settings();
  CallState state;
  Call& call = state.call;
  call.function = unit_.id();
  const size_t depth = stack.enter(call);
  const uint32_t recording = unit_.recording();
  const ScopeChange scope(stack.scope, stack.scope.inside(settings));
  if (stack.scope.precision_under(settings) != Precision::keep || unit_.mentions_autocast()) [[unlikely]] {
    state.covers_arrays = unit_.may_cover_arrays(settings);
    vector_call.mixing = stack.scope.mixing(settings, state.covers_arrays);
  }
  vector_call.math = stack.scope.math_under(settings);
  call.start_ns = call_clock.now_ns();

  PyObject* result = nullptr;
  try {
    result = try_compiled(vector_call, state, stack);
  } catch (const std::exception&) {
    set_python_error();
    call.flags |= Call::raised;
    if (call.begin_tick == 0) begin_without_entry(unit_.policy(), call);
  }
  if (result == nullptr && !call.has(Call::raised)) {
    if (state.is_learning || call.has(Call::to_be_timed)) {
      stack.set_patience(depth, patience_of(unit_.policy(), call));
    }
    const JittedLoops::Watch watch(loops_ && unit_.policy().uses_graphs() ? loops_.get() : nullptr);
    stack.activity.set({});
    result = eager(vector_call.callable, vector_call.arguments, nargsf, vector_call.keyword_names);
  }

  stack.activity.set({Activity::recording, unit_.id()});
  call.duration_ns = ns_since_start(call);
  if (result == nullptr) call.flags |= Call::raised;
  if (call.entry != 0 && state.compiles.have_run_since()) call.flags |= Call::disturbed;
  if (state.outer_meter) end_on_device(unit_, state);
  stack.leave(depth, call, state.is_learning);
  finish_call(unit_, state, recording);
  return result;
}

[[gnu::always_inline]] inline PyObject* Dispatcher::try_compiled(VectorCall& vector_call, CallState& state,
                                                                 const CallStack& stack) {
  FunctionPolicy& policy = unit_.policy();
  const std::optional<Why> obstacle = stack.has_room() ? why_watched() : Why::small_stack;
  if (!policy.settings().device.is_cpu() || residents_alive > 0) begin_on_device(unit_, vector_call, state);
  if (obstacle) [[unlikely]] {
    if (policy.uses_graphs()) unit_.status.note_fallback({.reason = *obstacle});
    if (state.covers_arrays) unit_.status.note_full_precision({.reason = *obstacle});
    begin_without_entry(policy, state.call);
    return nullptr;
  }
  if (!policy.looks_up() && unit_.recording() == 0) {
    begin_without_entry(policy, state.call);
  } else if (PyObject* result = try_graph(vector_call, state)) {
    return result;
  }
  const bool is_beyond_cpython = !state.call.device.is_cpu() || state.covers_arrays;
  return is_beyond_cpython ? unfused_.run(vector_call, state).release().ptr() : nullptr;
}

[[gnu::always_inline]] inline PyObject* Dispatcher::try_graph(VectorCall& vector_call, CallState& state) {
  FunctionPolicy& policy = unit_.policy();
  Call& call = state.call;
  Slots slots(vector_call);
  LiveHost host(unit_, slots, state);
  state.is_learning = protocol::begin_call(host, policy, call);
  if (!call.has(Call::hit) && unit_.is_jitted() && policy.measures()) [[unlikely]] {
    watch_loops(call.entry == 0 ? nullptr : &host.entry(), slots);
  }
  if (call.entry == 0) return nullptr;
  const auto was_evicted_in_its_compile = [&] {
    return policy.settings().mode == Mode::graph && host.entry().start.executable() != nullptr &&
           policy.cache().find_refusal(call.entry) == nullptr;
  };
  // If another thread has evicted it, this call still holds the code.
  if (call.has(Call::sent_to_graph) || was_evicted_in_its_compile()) {
    const bool is_on_trial = state.is_learning || call.has(Call::to_be_timed);
    // In mixed precision and on a device, Python could not do the rest in the same way.
    if (is_on_trial && call.device.is_cpu() && !state.covers_arrays) {
      vector_call.deadline_ns = state.deadline_ns = deadline_of(policy, call, 1);
    }
    return run_graph(host.entry(), slots, state);
  }
  // The baseline is the function alone; guards count against the graph.
  if (call.has(Call::to_be_timed)) call.overhead_ns = ns_since_start(call);
  return nullptr;
}

[[gnu::always_inline]] inline PyObject* Dispatcher::run_graph(Entry& entry, Slots& slots, CallState& state) {
  Call& call = state.call;
  if (!call.device.is_cpu() && call.has(Call::to_be_timed)) prepare_sample_on_device(call);
  const bool may_sample = unit_.recording() != 0 && slots.call().mixing.precision != Precision::keep;
  CapturedGraph::Outcome outcome = may_sample ? entry.precision.run(unit_, entry.start, slots, call)
                                              : entry.start.run_in(unit_, slots, call);
  slots.forget_fetched();
  if (outcome.declined) {
    unit_.status.note_fallback({.reason = *outcome.declined});
    call.overhead_ns = ns_since_start(call);
    return nullptr;
  }
  const ExitPlan& first_exit = *outcome.exit;
  if (first_exit.has_worked) call.flags |= Call::ran_graph;
  py::object result =
      outcome.result ? std::move(outcome.result) : resume_entry(entry, std::move(outcome), state);
  if (!entry.idle.has_seen_work()) note_if_idle(unit_, entry, first_exit, state);
  if (state.was_held_up) call.flags |= Call::disturbed;
  return result.release().ptr();
}

[[gnu::noinline]] py::object Dispatcher::resume_entry(Entry& entry, CapturedGraph::Outcome outcome,
                                                      CallState& state) {
  const auto find = [&](const LiveFrames& frames, Slots& slots) {
    if (state.wants_constants) return unfused_.find(frames, slots, state);
    std::shared_ptr<GraphPart> part = find_continuation(unit_, entry, frames, slots, state);
    // The dtypes of a result must not depend on whether a compile has ended yet.
    const bool needs_a_graph = state.covers_arrays && !state.has_stopped_waiting;
    return !part && needs_a_graph ? unfused_.find(frames, slots, state) : part;
  };
  return resume(unit_, std::move(outcome), state, std::cref(find));
}

[[gnu::noinline]] void Dispatcher::watch_loops(const Entry* entry, const Slots& slots) {
  const auto watch = [&](PyObject* function) {
    if (!JittedLoops::may_add(function)) return;
    if (!loops_) loops_ = std::make_unique<JittedLoops>(unit_);
    loops_->add(function);
  };
  if (!std::exchange(has_watched_its_own_, true)) watch(slots[0]);
  if (entry == nullptr) return;
  for (const Scope& scope : entry->start.captured.scopes) {
    if (scope.caller) watch(slots[scope.function]);
  }
}

Callee::Timing Dispatcher::timing() const {
  constexpr int64_t fewest_calls = 200;
  constexpr int64_t longest_brief_ns = 30'000;
  const Tally& tally = unit_.reporter.tally();
  if (unit_.is_jitted()) return Timing::timed;
  if (tally.calls() == 0) return Timing::none;
  const FunctionPolicy& policy = unit_.policy();
  // Evictions, and settings of its own, show only in calls of its own.
  is_brief_ = is_brief_ || (tally.calls() >= fewest_calls && tally.evictions() == 0 &&
                            (policy.running_ns() < longest_brief_ns * tally.calls() ||
                             policy.longest_verdict_ns().value_or(INT64_MAX) < longest_brief_ns));
  const bool is_tuned = !policy.measures() || policy.settings().adj_coef != global_settings().adj_coef;
  return is_brief_ && !is_tuned ? Timing::brief : Timing::timed;
}

bool Dispatcher::refuses_inlining(const VectorCall& caller) {
  unit_.refresh();
  const Settings& settings = unit_.policy().settings();
  // Without a recording it is a plain function, which a graph inlines and casts. A recording must not change
  // that.
  const bool needs_callers_precision = caller.mixing.covers_arrays && !unit_.may_cover_arrays(settings);
  return settings.mode == Mode::eager && !needs_callers_precision;
}

bool Dispatcher::keeps_rules_of(const VectorCall& caller) const {
  const auto keeps_under = [&](const Settings& settings) {
    const OpScope inner = OpScope{caller.mixing.precision, {}, caller.math}.inside(settings);
    const bool may_be_mixed = inner.precision_under(settings) != Precision::keep || unit_.mentions_autocast();
    const bool covers_arrays = (may_be_mixed && unit_.may_cover_arrays(settings)) ||
                               (caller.mixing.covers_arrays && !unit_.is_jitted());
    const bool keeps_device = settings.device == caller.device || settings.device == global_settings().device;
    return keeps_device && caller.mixing == inner.mixing(settings, covers_arrays) &&
           caller.math == inner.math_under(settings);
  };
  return unit_.is_enrolled() ? keeps_under(unit_.policy().settings())
                             : keeps_under(unit_.settings_if_called());
}

Dispatcher* dispatcher_of(PyObject* callable) { return static_cast<Dispatcher*>(callee_of(callable)); }

}  // namespace jitscope::python
