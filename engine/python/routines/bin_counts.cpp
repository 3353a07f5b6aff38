#include "engine/python/routines/bin_counts.h"

#include <algorithm>
#include <span>

#include "engine/python/routines/sharing.h"

namespace jitscope::python {
namespace {

template <class Total, class Weight>
bool add_up(const RoutineCall& call, const Weight& weight_of) {
  const size_t last = call.operands.size() - 1;
  const std::span<const int64_t> bins(&call.item<int64_t>(0), call.count(0));
  const std::span<Total> totals(&call.item<Total>(last), call.count(last));
  std::ranges::fill(totals, 0);
  for (size_t next = 0; next < bins.size(); ++next) {
    const auto bin = static_cast<size_t>(bins[next]);
    if (bin >= totals.size()) return false;
    totals[bin] += weight_of(next);
  }
  return true;
}

class BinCounts final : public Routine {
 public:
  BinCounts() : Routine("numpy.bincount", Effect::none) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    if (estimated_ns(call) >= long_routine_ns) CallContext::of(call).interpreter.step_aside();
    if (call.operands.size() == 2) return add_up<int64_t>(call, [](size_t /*position*/) { return 1; });
    return add_up<double>(call,
                          [weights = &call.item<double>(1)](size_t position) { return weights[position]; });
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    return static_cast<double>(call.count(0) + call.count(call.operands.size() - 1));
  }
};

}  // namespace

std::shared_ptr<const Routine> bin_counts() { return std::make_shared<BinCounts>(); }

}  // namespace jitscope::python
