#pragma once

#include <algorithm>

#include "engine/policy/function_policy.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/execution/call_stack.h"

/// How a side that is losing is left in the middle of a call. Both are for a call that is about to run.
namespace jitscope::python {

/// When its graph is left to Python, or INT64_MAX.
inline int64_t deadline_of(const FunctionPolicy& policy, const Call& call, int64_t iterations) {
  // For cold caches, and threads that must be woken.
  constexpr int64_t grace_ns = 2'000'000;
  const Contest* contest = policy.contest_of(call);
  const int64_t limit_ns = contest == nullptr ? INT64_MAX : contest->limit_ns(Side::graph);
  return limit_ns == INT64_MAX ? INT64_MAX : call_clock.now_ns() + limit_ns * iterations + grace_ns;
}

/// How long CPython runs its loops before they are taken over, if it is on its way to a verdict.
inline CallStack::Patience patience_of(const FunctionPolicy& policy, const Call& call) {
  // A shorter call will soon have a graph of its own.
  constexpr int64_t short_call_ns = 20'000'000;
  // Plain Python loses nothing against the program as it was, and people want to see its time.
  constexpr int64_t plain_sample_ns = 100'000'000;
  const Contest* contest = call.has(Call::to_be_timed) ? policy.contest_of(call) : nullptr;
  const int64_t graph_ns = contest == nullptr ? 0 : contest->best_known_ns(Side::graph);
  // A graph that is behind CPython with compiled loops must be compared with just that.
  if (graph_ns == 0 || graph_ns / 5 * 4 > contest->best_known_ns(Side::eager)) {
    return {call.start_ns + short_call_ns};
  }
  return {call.start_ns + std::clamp(contest->limit_ns(Side::eager), plain_sample_ns, INT64_MAX / 2), true};
}

}  // namespace jitscope::python
