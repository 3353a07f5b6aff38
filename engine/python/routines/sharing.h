#pragma once

#include <algorithm>

#include "engine/graph/routine.h"
#include "engine/python/execution/call_context.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope::python {

/// From here, a routine lets other threads run.
inline constexpr double long_routine_ns = 10'000;

/// Calls `work(begin, end)` on stretches of `count` independent items, on several threads if that pays. All
/// but the last stretch are multiples of `grain`, and none is shorter. `work` must not throw.
template <class Work>
void share_items(const RoutineCall& call, int64_t count, int64_t grain, double estimated_ns,
                 const Work& work) {
  constexpr double ns_per_stretch = 30'000;
  constexpr int64_t stretches_per_thread = 4;
  const int64_t grains = count / grain;
  const int64_t stretches = std::min(
      {grains, stretches_per_thread * call.threads, static_cast<int64_t>(estimated_ns / ns_per_stretch)});
  if (call.threads < 2 || stretches < 2) return work(0, count);
  ThreadPool::shared().run(stretches, call.threads, [&](int64_t stretch, int /*worker*/) {
    const auto start_of = [&](int64_t each) {
      return each == stretches ? count : each * grains / stretches * grain;
    };
    work(start_of(stretch), start_of(stretch + 1));
  });
}

/// The same for one of NumPy's loops. As in NumPy, a long one runs without the interpreter lock, since it
/// takes that lock on whichever thread runs out of memory.
template <class Work>
void share_numpy_loop(const RoutineCall& call, int64_t count, int64_t grain, double estimated_ns,
                      const Work& work) {
  if (estimated_ns < long_routine_ns) return work(0, count);
  CallContext::enter(call).interpreter.note_others_may_have_run();
  const WithoutGil released;
  share_items(call, count, grain, estimated_ns, work);
}

/// Python will meet it again.
inline void drop_loop_error(const RoutineCall& call) {
  CallContext::enter(call);
  PyErr_Clear();
}

}  // namespace jitscope::python
