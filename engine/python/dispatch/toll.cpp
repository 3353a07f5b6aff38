#include "engine/python/dispatch/toll.h"

#include "engine/policy/budget.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/call_clock.h"

namespace jitscope::python {
namespace {

/// What no clock inside the dispatcher sees: the hook, and the writing of the call to the session.
constexpr int64_t unseen_toll_ns = 300;
/// A graph's time holds its guards, but not what is done after the call.
constexpr int64_t bookkeeping_ns = 100;
/// No graph beats a call that is shorter.
constexpr int64_t quickest_graph_ns = 800;
constexpr int64_t always_worth_timing_ns = 500'000;
/// Once the allowance is spent, a function must run this many times as long as its toll. Each level of calls
/// takes its own toll of the same time, so that rises for as long as the debt does.
constexpr int64_t least_time_per_toll = 60;
constexpr int64_t most_time_per_toll = 500;
constexpr int64_t debt_per_step_ns = 20'000;
constexpr int64_t most_debt_ns = (most_time_per_toll - least_time_per_toll) * debt_per_step_ns;

/// For all the functions of the process.
struct TollAllowance {
  Budget budget{6'000'000, 0.004};
  int64_t start_ns = call_clock.now_ns();
};

struct EagerPart {
  PyObject* function = nullptr;
  int64_t duration_ns = 0;
};

constinit thread_local EagerPart latest_eager_part;

PyObject* call_and_time(PyObject* function, PyObject* const* arguments, size_t nargsf,
                        PyObject* keyword_names) {
  const int64_t start_ns = call_clock.now_ns();
  PyObject* result = call_unhooked(function, arguments, nargsf, keyword_names);
  latest_eager_part = {function, call_clock.now_ns() - start_ns};
  return result;
}

}  // namespace

PyObject* Toll::measure(Dispatcher& dispatcher, PyObject* function, PyObject* const* arguments, size_t nargsf,
                        PyObject* keyword_names) {
  latest_eager_part = {};
  const int64_t start_ns = call_clock.now_ns();
  PyObject* result = dispatcher.call(call_and_time, function, arguments, nargsf, keyword_names);
  const int64_t seen_ns = latest_eager_part.function == function
                              ? call_clock.now_ns() - start_ns - latest_eager_part.duration_ns
                              : bookkeeping_ns;
  samples_ns_[samples_++ % samples_ns_.size()] = seen_ns + unseen_toll_ns;
  return result;
}

bool Toll::is_too_dear(const Unit& unit) {
  if (samples_ < samples_ns_.size()) return false;
  const auto calls = static_cast<int64_t>(std::exchange(samples_, 0) * calls_per_sample);
  const FunctionPolicy& policy = unit.policy();
  const int64_t running_ns = policy.running_ns() - std::exchange(running_ns_, policy.running_ns());
  const int64_t gained_ns = policy.gained_ns() - std::exchange(gained_ns_, policy.gained_ns());
  const Tick since = std::exchange(tick_, LivePolicy::shared().tick());
  // The median leaves out captures. They have a budget of their own, as do the losses of trials.
  const int64_t lost_ns =
      calls * median({samples_ns_.begin(), samples_ns_.end()}) - std::max<int64_t>(0, gained_ns);
  if (!policy.measures() || lost_ns <= 0 || running_ns / calls > always_worth_timing_ns) return false;
  static TollAllowance allowance;
  const int64_t debt_ns = lost_ns - allowance.budget.left_ns(call_clock.now_ns() - allowance.start_ns);
  if (debt_ns < most_debt_ns + lost_ns) allowance.budget.spend(lost_ns);
  const int64_t time_per_toll = least_time_per_toll + std::min(debt_ns, most_debt_ns) / debt_per_step_ns;
  const bool may_yet_pay = policy.has_trial_under_way(since) && running_ns / calls > quickest_graph_ns;
  return debt_ns > 0 && lost_ns > running_ns / time_per_toll && !may_yet_pay;
}

}  // namespace jitscope::python
