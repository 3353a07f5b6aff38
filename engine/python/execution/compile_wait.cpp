#include "engine/python/execution/compile_wait.h"

#include <pybind11/pybind11.h>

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

bool wait_until_interrupted(const std::shared_ptr<CompileJob>& job) {
  while (!is_done_in_a_moment(job)) {
    if (is_interruption_pending()) return false;
  }
  return true;
}

void wait_through_signals(const std::shared_ptr<CompileJob>& job) {
  while (!is_done_in_a_moment(job)) {
    if (PyErr_CheckSignals() < 0) throw pybind11::error_already_set();
  }
}

CompileResult compile_now(std::shared_ptr<const Graph> graph, Target target) {
  const auto job = std::make_shared<CompileJob>(std::move(graph), target);
  wait_through_signals(job);
  return job->result;
}

}  // namespace jitscope::python
