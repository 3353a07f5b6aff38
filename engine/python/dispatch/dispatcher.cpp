#include "engine/python/dispatch/dispatcher.h"

#include "engine/core/hardware.h"
#include "engine/python/api/markers.h"
#include "engine/python/api/residents.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/dispatch/tracing.h"
#include "engine/python/eager/interception.h"
#include "engine/python/eager/op_ledger.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {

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
  has_been_called_ = true;
  refresh();
  Serving serving;
  Call& call = serving.call;
  call.function = id_;
  CallStack& stack = CallStack::of_this_thread();
  const size_t depth = stack.enter(call);
  const uint32_t recording = announced_in_;
  const ScopeChange scope(stack.scope, stack.scope.inside(policy_->settings(), is_jitted_));
  vector_call.mixing = stack.scope.mixing(policy_->settings());
  vector_call.math = stack.scope.math_under(policy_->settings());
  std::optional<Interception> interception;
  call.start_ns = call_clock.now_ns();

  PyObject* result = nullptr;
  const char* obstacle = nullptr;
  try {
    obstacle = stack.has_room() ? why_watched() : "the stack of its thread is too small for compiled code";
    if (!policy_->settings().device.is_cpu() || residents_alive > 0) begin_on_device(vector_call, serving);
    if (vector_call.mixing.covers_arrays) interception.emplace();
    if (obstacle != nullptr) {
      if (policy_->uses_graphs()) note_fallback({.reason = obstacle});
    } else if (policy_->looks_up() || recording != 0) {
      result = try_graph(vector_call, serving);
    }
  } catch (const std::exception&) {
    set_python_error();
    call.flags |= Call::raised;
  }
  if (call.begin_tick == 0) {
    call.entry = 0;
    policy_->begin(call);
  }
  try {
    if (!call.device.is_cpu() && result == nullptr && !call.has(Call::raised) && obstacle == nullptr) {
      result = run_op_by_op(vector_call, serving);
    }
  } catch (const std::exception&) {
    set_python_error();
    call.flags |= Call::raised;
  }
  if (result == nullptr && !call.has(Call::raised)) {
    result = eager(vector_call.callable, vector_call.arguments, nargsf, vector_call.keyword_names);
  }

  call.duration_ns = ns_since_start(call);
  if (result == nullptr) call.flags |= Call::raised;
  if (call.entry != 0 && serving.compiles.have_run_since()) call.flags |= Call::disturbed;
  if (serving.outer_meter) end_on_device(serving);
  stack.leave(depth, call, serving.is_learning);
  finish(serving, recording);
  return result;
}

[[gnu::always_inline]] inline void Dispatcher::finish(Serving& serving, uint32_t recording_at_start) {
  Call& call = serving.call;
  if (announced_in_ != EventLog::shared().recording()) {
    const py::error_scope keeps_the_exception;
    refresh();
  }
  policy_->finish(call);
  tally_.add(call);
  if (announced_in_ != 0) {
    if (announced_in_ != recording_at_start) call.schema = 0;
    if (call.schema == 0) call.value_count = 0;
    EventLog::shared().push(call, serving.values.data());
    OpLedger::shared().report_if_due(call.start_ns);
    if (!failures_.counts.empty() && call.start_ns > totals_reported_ns_ + ns_between_reports) {
      report_totals();
    }
  }
  if (policy_->take_news()) update_status();
}

int Dispatcher::threads() const {
  const int64_t asked = policy_->settings().threads;
  return asked == 0 ? usable_cores() : static_cast<int>(asked);
}

[[gnu::always_inline]] inline PyObject* Dispatcher::try_graph(const VectorCall& vector_call,
                                                              Serving& serving) {
  Call& call = serving.call;
  Slots slots(vector_call);
  const std::shared_ptr<Entry> entry = policy_->looks_up() ? find_entry(slots, call) : nullptr;
  if (!entry) {
    if (announced_in_ != 0) signatures_.read(slots, codes_, *policy_, call, serving.values);
    return nullptr;
  }
  if (!sign(*entry, slots, serving) || call.entry == 0) return nullptr;
  // What the guards read may be stale once other threads have run.
  if (!entry->compiled && advance_compile(*entry, call) && first_failure(entry->guards.checks, slots)) {
    return nullptr;
  }

  serving.compiles = CompileActivity::now();
  if (serving.compiles.is_any_running()) call.flags |= Call::began_in_compile;
  serving.is_learning = policy_->begin(call);
  if (call.has(Call::sent_to_graph)) return run_graph(*entry, slots, serving);
  // Another thread has evicted it during its compile, but this call still holds the code.
  if (policy_->settings().mode == Mode::graph && entry->executable &&
      policy_->cache().find_refusal(call.entry) == nullptr) {
    return run_graph(*entry, slots, serving);
  }
  // The baseline is the function alone; guards count against the graph.
  if (call.has(Call::to_be_timed)) call.overhead_ns = ns_since_start(call);
  return nullptr;
}

[[gnu::always_inline]] inline PyObject* Dispatcher::run_graph(Entry& entry, Slots& slots, Serving& serving) {
  Call& call = serving.call;
  if (!call.device.is_cpu() && call.has(Call::to_be_timed)) prepare_sample_on_device(call);
  const bool may_sample = announced_in_ != 0 && slots.call().mixing != Mixing{};
  CapturedGraph::Outcome outcome =
      may_sample ? run_and_sample_precision(entry, slots, call) : run_segment(entry, slots, call);
  slots.forget_fetched();
  if (outcome.declined != nullptr) {
    note_fallback({.reason = outcome.declined});
    call.overhead_ns = ns_since_start(call);
    return nullptr;
  }
  const ExitPlan& first_exit = *outcome.exit;
  if (first_exit.has_worked) call.flags |= Call::ran_graph;
  py::object result =
      outcome.result ? std::move(outcome.result) : carry_on(entry, std::move(outcome), serving);
  if (entry.idle_calls >= 0) note_idle(entry, first_exit, serving);
  if (serving.was_held_up) call.flags |= Call::disturbed;
  return result.release().ptr();
}

[[gnu::noinline]] void Dispatcher::note_failure(EntryId entry, uint8_t mask_bit,
                                                GuardPrefilter::Failure failure, Call& call) {
  call.failure_mask |= 1U << mask_bit;
  GuardsFailed::Count& count = failures_.counts[{entry, failure.position}];
  ++count.failures;
  count.in_turn += failure.is_in_turn ? 1 : 0;
}

[[gnu::always_inline]] inline std::shared_ptr<Dispatcher::Entry> Dispatcher::find_entry(Slots& slots,
                                                                                        Call& call) {
  call.flags |= Call::looked_up;
  std::shared_ptr<Entry> found;
  const bool fits = policy_->cache().look_up([&](const CacheEntry& held, bool is_likeliest) {
    const EntryId id = held.refusal == nullptr ? held.id : 0;
    const uint8_t mask_bit = held.mask_bit;
    found = entry_of(held);
    const std::optional<GuardPrefilter::Failure> failed =
        found->prefilter.find_failure(found->guards.checks, slots, is_likeliest);
    if (!failed) call.entry = id;
    if (failed && id != 0 && announced_in_ != 0) note_failure(id, mask_bit, *failed, call);
    return !failed;
  });
  if (fits && call.entry != 0) call.flags |= Call::hit;
  if (fits) return found;

  collect_finished_compiles();
  const bool may_capture = policy_->may_capture(call.start_ns);
  found = may_capture ? capture_entry(slots, call) : nullptr;
  if (may_capture) call.overhead_ns = ns_since_start(call);
  if (may_capture ? call.entry != 0 : !policy_->cache().entries().empty()) call.flags |= Call::miss;
  return found;
}

/// Gives the call its size class and, while recording, its signature. False if the guards no longer hold.
[[gnu::always_inline]] inline bool Dispatcher::sign(Entry& entry, Slots& slots, Serving& serving) {
  Call& call = serving.call;
  SchemaReader& signature = entry.signature;
  if (announced_in_ != 0 && entry.published_in != announced_in_) {
    Call trial = call;
    const PatternPtr widest = signatures_.read(slots, codes_, *policy_, trial, serving.values);
    signature.schema.also = widest ? facts_that_carry_over(*widest, *signature.schema.pattern) : nullptr;
    signature.publish(id_);
    entry.published_in = announced_in_;
    if (call.entry != 0) report(GuardsTimed{call.entry, entry.guards.time_each(slots)});
    call.overhead_ns = ns_since_start(call);
    if (first_failure(entry.guards.checks, slots)) return false;
  }
  call.size_class = entry.size_class;
  if (signature.sources.empty()) {
    call.schema = signature.schema.id;
  } else if (announced_in_ != 0 || entry.varies_in_size) {
    signature.fill_in(slots, call, serving.values);
  }
  // A capture that gave up has not looked at all that another might.
  if (announced_in_ == 0 || !(signature.schema.pattern->is_refusal || signature.has_new_alias(slots))) {
    return true;
  }
  const uint8_t size_class = call.size_class;
  signatures_.read(slots, codes_, *policy_, call, serving.values);
  call.size_class = size_class;
  return call.entry == 0 || !first_failure(entry.guards.checks, slots);
}

}  // namespace jitscope::python
