#include "engine/python/dispatcher.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/graph/print.h"
#include "engine/policy/event_log.h"
#include "engine/python/call_stack.h"
#include "engine/python/capture/capture.h"
#include "engine/python/markers.h"
#include "engine/python/without_gil.h"

namespace jitscope::python {
namespace {

constexpr size_t most_fallbacks = 16;

EntryId entries_created = 0;

}  // namespace

PyObject* Dispatcher::call(Eager eager, PyObject* callable, PyObject* const* arguments, size_t nargsf,
                           PyObject* keyword_names) {
  const VectorCall given{callable, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)), keyword_names};
  if (!Marker::is_any_alive()) return serve(eager, given, nargsf);
  try {
    const UnmarkedCall unmarked(given);
    return serve(eager, unmarked.call(), given.positional);
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

PyObject* Dispatcher::serve(Eager eager, const VectorCall& vector_call, size_t nargsf) {
  has_been_called_ = true;
  refresh();
  Call call{.function = id_};
  CallStack& stack = CallStack::of_this_thread();
  if (stack.is_about_to_overflow()) {
    return PyErr_Format(PyExc_RecursionError,
                        "maximum recursion depth exceeded in %s: calls through jitscope use the C stack",
                        info_.name.c_str());
  }
  const size_t depth = stack.enter(call);
  call.start_ns = now_ns();

  PyObject* result = nullptr;
  bool is_learning = false;
  try {
    if (policy_.uses_graphs()) result = try_graph(vector_call, call, is_learning);
  } catch (py::error_already_set& error) {
    error.restore();
    call.flags |= Call::raised;
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
    call.flags |= Call::raised;
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "jitscope: %s", error.what());
    call.flags |= Call::raised;
  }
  if (result == nullptr && !call.has(Call::raised)) {
    result = eager(vector_call.callable, vector_call.arguments, nargsf, vector_call.keyword_names);
  }

  call.duration_ns = now_ns() - call.start_ns;
  if (result == nullptr) call.flags |= Call::raised;
  policy_.on_finished(call, stack.leave(depth, call, is_learning));
  tally_.add(call);
  if (EventLog::shared().recording() != 0) {
    announce();
    EventLog::shared().push(call);
  }
  if (is_learning || (call.has(Call::miss) && call.entry != 0)) update_standing();
  return result;
}

PyObject* Dispatcher::try_graph(const VectorCall& vector_call, Call& call, bool& is_learning) {
  Slots slots(vector_call);
  const std::shared_ptr<Entry> entry = find_entry(slots, call);
  if (!entry) return nullptr;
  call.entry = entry->added.entry;
  if (!entry->compiled) {
    advance_compile(*entry, call);
    // Other threads ran during the compile, so what the guards read may be stale.
    if (entry->compiled && first_failure(entry->guards.checks, slots)) return nullptr;
  }

  // An entry that another thread has evicted meanwhile is routed to CPython.
  FunctionPolicy::Route route = policy_.route(call.entry);
  py::object result;
  if (route.side == Side::graph) {
    CapturedGraph::Outcome outcome = entry->captured.run(*entry->executable, entry->guards, slots, threads_);
    slots.forget_fetched();
    if (outcome.declined != nullptr) {
      note_fallback({.reason = outcome.declined});
      call.overhead_ns = now_ns() - call.start_ns;
      return nullptr;
    }
    const ExitPlan& first_exit = *outcome.exit;
    Progress progress{first_exit.has_worked};
    if (progress.has_worked) call.flags |= Call::ran_graph;
    result =
        outcome.result ? std::move(outcome.result) : carry_on(*entry, std::move(outcome), call, progress);
    if (entry->idle_calls >= 0) note_idle(*entry, first_exit, progress);
    route.is_sample = route.is_sample && progress.has_worked && !progress.is_learning;
  } else if (route.is_sample) {
    // The baseline is the function alone; guards count against the graph.
    call.overhead_ns = now_ns() - call.start_ns;
  }
  if (route.is_sample) call.flags |= Call::sample;
  is_learning = route.is_learning;
  return result.release().ptr();
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::find_entry(Slots& slots, Call& call) {
  // By index, because a guard that allocates can start a collection, and with it another thread.
  for (size_t position = 0; position < entries_.size(); ++position) {
    std::shared_ptr<Entry> entry = entries_[position];
    if (const std::optional<uint32_t> failed = first_failure(entry->guards.checks, slots)) {
      EventLog::shared().push(GuardFailure{entry->added.entry, *failed});
      continue;
    }
    if (position > 0 && position < entries_.size()) {
      const auto place = entries_.begin() + static_cast<ptrdiff_t>(position);
      std::rotate(entries_.begin(), place, place + 1);
    }
    call.flags |= Call::hit;
    policy_.on_hit(entry->added.entry);
    return entry;
  }
  for (size_t next = 0; next < fallbacks_.size();) {
    const std::shared_ptr<const Fallback> fallback = fallbacks_[next++];
    if (!first_failure(fallback->guards.checks, slots)) return nullptr;
  }

  collect_finished_compiles();
  if (is_out_of_budget_ == policy_.may_capture()) {
    is_out_of_budget_ = !is_out_of_budget_;
    update_standing();
  }
  if (is_out_of_budget_ && entries_.empty()) return nullptr;
  call.flags |= Call::miss;
  if (is_out_of_budget_) return nullptr;
  numpy();
  report_miss(slots);
  std::shared_ptr<Entry> entry = capture_entry(slots, call);
  call.overhead_ns = now_ns() - call.start_ns;
  return entry;
}

void Dispatcher::report_miss(Slots& slots) {
  if (EventLog::shared().recording() == 0) return;
  std::optional<Missed> nearest;
  for (const std::shared_ptr<Entry>& entry : std::vector(entries_)) {
    const std::optional<uint32_t> failed = first_failure(entry->guards.checks, slots);
    if (failed && (!nearest || *failed > nearest->guard)) {
      nearest = {entry->added.entry, *failed, entry->guards.explain_failure(*failed, slots)};
    }
  }
  if (nearest) report(*nearest);
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::capture_entry(Slots& slots, Call& call) {
  const int64_t start_ns = now_ns();
  Capture captured = capture(slots, policy_, codes_);
  auto entry = std::make_shared<Entry>();
  EntryAdded& added = entry->added;
  added.capture_ns = now_ns() - start_ns;
  policy_.on_captured(added.capture_ns);

  auto* graph = std::get_if<CapturedGraph>(&captured.outcome);
  std::optional<FellBack> refusal;
  if (graph == nullptr) {
    refusal = std::get<FellBack>(captured.outcome);
  } else {
    for (const FunctionId callee : captured.inlined) {
      if (callee != id_ && std::ranges::count(added.inlined, callee) == 0) added.inlined.push_back(callee);
    }
    added.entry = ++entries_created;
    added.nodes = static_cast<int64_t>(count_nodes(*graph->graph));
    if (!policy_.admit(added.entry, added.nodes, !added.inlined.empty())) {
      refusal = {.reason = "its graph alone is over limit_size"};
    }
  }
  if (refusal) {
    call.flags &= ~Call::miss;
    if (fallbacks_.size() == most_fallbacks) fallbacks_.pop_back();
    fallbacks_.insert(fallbacks_.begin(),
                      std::make_shared<Fallback>(Fallback{std::move(captured.guards), *refusal}));
    note_fallback(std::move(*refusal));
    return nullptr;
  }

  entry->guards = std::move(captured.guards);
  entry->captured = std::move(*graph);
  for (GuardNote& note : entry->guards.notes) {
    if (note.file.empty()) std::tie(note.file, note.line) = std::tie(info_.file, info_.line);
  }
  added.signature = entry->guards.signature();
  added.guards = entry->guards.notes;
  added.graph = to_string(*entry->captured.graph);
  entries_.insert(entries_.begin(), entry);
  report(added);
  update_standing();
  return entry;
}

void Dispatcher::advance_compile(Entry& entry, Call& call) {
  const FunctionPolicy::Compile when = policy_.when_to_compile(entry.added.entry);
  if (when == FunctionPolicy::Compile::not_now) return;
  CompileQueue& queue = CompileQueue::shared();
  if (entry.job && queue.is_done(*entry.job)) {
    install(entry, entry.job->result);
  } else if (when == FunctionPolicy::Compile::at_once) {
    const CompileResult result = [&] {
      const WithoutGil released;
      return compile(*entry.captured.graph);
    }();
    install(entry, result);
  } else if (!entry.job) {
    entry.job = queue.submit(entry.captured.graph);
  } else {
    return;
  }
  call.overhead_ns = now_ns() - call.start_ns;
}

void Dispatcher::install(Entry& entry, const CompileResult& result) {
  if (entry.compiled) return;
  entry.executable = result.executable;
  EntryCompiled& compiled = entry.compiled.emplace(
      EntryCompiled{.entry = entry.added.entry, .compile_ns = result.duration_ns, .error = result.error});
  if (entry.executable) {
    compiled.kernels = std::ssize(entry.executable->schedule().kernels);
    compiled.code_bytes = static_cast<int64_t>(entry.executable->code_bytes());
  }
  entry.job.reset();
  policy_.on_compiled(compiled.entry, compiled.compile_ns, compiled.error.empty());
  report(compiled);
  if (compiled.error.empty()) {
    mark_inlined(entry.added.inlined);
  } else {
    note_fallback({.reason = compiled.error});
  }
}

void Dispatcher::collect_finished_compiles() {
  for (const std::shared_ptr<Entry>& entry : entries_) {
    if (entry->job && entry->job->done) install(*entry, entry->job->result);
  }
}

}  // namespace jitscope::python
