#include "engine/python/execution/compiled_graph.h"

#include <algorithm>
#include <utility>

#include "engine/core/activity.h"
#include "engine/core/clock.h"
#include "engine/python/api/without_gil.h"
#include "engine/python/bytecode/interruptions.h"

namespace jitscope::python {
namespace {

bool is_done_in_a_moment(const std::shared_ptr<CompileJob>& job) {
  constexpr std::chrono::milliseconds between_looks{20};
  const WithoutGil released;
  return CompileQueue::shared().wait_for(job, between_looks);
}

}  // namespace

CompiledGraph::CompiledGraph(Guards its_guards, CapturedGraph capture, Fusion fusion)
    : guards(std::make_shared<const Guards>(std::move(its_guards))),
      captured(std::move(capture)),
      fusion_(fusion),
      is_pending_(captured.graph != nullptr) {}

void CompiledGraph::compile_in_background() {
  if (is_pending_ && !job_) {
    job_ = CompileQueue::shared().submit(captured.graph, {captured.device, !is_fused(), true});
  }
}

bool CompiledGraph::wait_for_compile(AtSignal at_signal) {
  if (!is_pending_) return true;
  const ActivityScope waiting(Activity::compile_wait);
  if (!job_) job_ = std::make_shared<CompileJob>(captured.graph, target());
  const std::shared_ptr<CompileJob> job = job_;
  const int64_t start_ns = now_ns();
  while (!is_done_in_a_moment(job)) {
    if (at_signal == AtSignal::stop_waiting && is_interruption_pending()) return false;
    if (at_signal == AtSignal::run_handlers && PyErr_CheckSignals() < 0) throw py::error_already_set();
  }
  waited_ns_ = std::min(job->result.duration_ns, now_ns() - start_ns);
  return true;
}

std::optional<CompiledGraph::Compiled> CompiledGraph::collect() {
  if (!std::exchange(is_pending_, false)) return std::nullopt;
  const std::shared_ptr<CompileJob> job = std::exchange(job_, nullptr);
  executable_ = job->result.executable;
  return Compiled{job->result, waited_ns_};
}

Reason CompiledGraph::compile_now() {
  wait_for_compile(AtSignal::run_handlers);
  const std::optional<Compiled> compiled = collect();
  return compiled ? compiled->result.error : Reason();
}

}  // namespace jitscope::python
