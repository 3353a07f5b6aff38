#include "engine/python/routines/linalg_call.h"

#include <array>

#include "engine/core/float_flags.h"
#include "engine/python/execution/call_context.h"

namespace jitscope::python {
namespace {

class LinalgCall final : public Routine {
 public:
  LinalgCall(std::string its_name, LibraryFunction function, size_t batch_rank, FloatFlags fatal_flags)
      : Routine(std::move(its_name), Effect::none),
        function_(function),
        batch_rank_(batch_rank),
        fatal_flags_(fatal_flags) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    constexpr size_t most_operands = 3;
    constexpr double long_from_ns = 10'000;
    const size_t operands = call.operands.size();
    std::array<char*, most_operands> data{};
    // The batch comes first, then each operand's own axes.
    std::array<intptr_t, 3 * most_operands> strides{};
    size_t next = operands;
    for (size_t operand = 0; operand < operands; ++operand) {
      data[operand] = call.data(operand);
      if (batch_rank_ > 0) strides[operand] = call.stride(operand, 0);
      for (size_t axis = batch_rank_; axis < call.rank(operand); ++axis) {
        strides[next++] = call.stride(operand, axis);
      }
    }
    // Only the right side of `solve` has a second extent.
    const bool has_columns = call.rank(1) == batch_rank_ + 2;
    const std::array<intptr_t, 3> counts{batch_rank_ > 0 ? call.extent(0, 0) : 1, call.extent(0, batch_rank_),
                                         has_columns ? call.extent(1, batch_rank_ + 1) : 0};
    if (call.count(0) == 0 || call.count(1) == 0) return false;
    if (estimated_ns(call) >= long_from_ns) CallContext::of(call).interpreter.step_aside();
    take_float_flags();
    function_.loop(data.data(), counts.data(), strides.data(), function_.data);
    return (take_float_flags() & fatal_flags_) == 0;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    constexpr double ns_per_item = 20;
    return static_cast<double>(call.count(0)) *
           (ns_per_item + static_cast<double>(call.extent(0, batch_rank_)));
  }

 private:
  LibraryFunction function_;
  size_t batch_rank_;
  FloatFlags fatal_flags_;
};

}  // namespace

std::shared_ptr<const Routine> linalg_call(std::string name, LibraryFunction function, size_t batch_rank,
                                           FloatFlags fatal_flags) {
  return std::make_shared<LinalgCall>(std::move(name), function, batch_rank, fatal_flags);
}

}  // namespace jitscope::python
