#include "engine/python/routines/shifted_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace jitscope::python {
namespace {

class ShiftedCopy final : public Routine {
 public:
  ShiftedCopy() : Routine("shifted copy", Effect::none) { computes = false; }

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    const int64_t items = call.extent(1, 0);
    if (items == 0) return true;
    const int64_t stride = call.stride(1, 0);
    const int64_t lowest = std::min<int64_t>(0, (items - 1) * stride);
    std::memmove(call.data(1) + lowest, call.data(0) + lowest, items * std::abs(stride));
    return true;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    constexpr double bytes_per_ns = 32;
    return static_cast<double>(call.extent(1, 0) * std::abs(call.stride(1, 0))) / bytes_per_ns;
  }
  [[nodiscard]] bool needs_interpreter() const override { return false; }
};

}  // namespace

std::shared_ptr<const Routine> shifted_copy() { return std::make_shared<ShiftedCopy>(); }

}  // namespace jitscope::python
