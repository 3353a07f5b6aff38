#include "engine/python/routines/linalg_call.h"

#include <array>
#include <atomic>
#include <cerrno>

#include "engine/core/float_flags.h"
#include "engine/python/execution/call_context.h"
#include "engine/python/routines/sharing.h"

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
    constexpr size_t most_operands = 4;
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
    // Only the right side of `solve` has another extent.
    const bool has_columns = call.rank(1) == batch_rank_ + 2;
    const int64_t side = call.extent(0, batch_rank_);
    if (call.count(0) == 0 || call.count(1) == 0) return false;
    std::atomic<bool> has_failed = false;
    const auto work = [&](int64_t begin, int64_t end) {
      std::array<char*, most_operands> own = data;
      for (size_t operand = 0; operand < operands; ++operand) own[operand] += begin * strides[operand];
      const std::array<intptr_t, 4> counts{end - begin, side,
                                           has_columns ? call.extent(1, batch_rank_ + 1) : side, side};
      take_float_flags();
      errno = 0;
      function_.loop(own.data(), counts.data(), strides.data(), function_.data);
      if (errno == ENOMEM || (take_float_flags() & fatal_flags_) != 0) has_failed = true;
    };
    const int64_t matrices = batch_rank_ > 0 ? call.extent(0, 0) : 1;
    // On larger ones, the BLAS has threads of its own.
    constexpr int64_t longest_shared_side = 48;
    if (matrices > 1 && side <= longest_shared_side) {
      share_numpy_loop(call, matrices, 1, estimated_ns(call), work);
    } else {
      if (estimated_ns(call) >= long_routine_ns) CallContext::of(call).interpreter.step_aside();
      work(0, matrices);
    }
    if (has_failed) drop_loop_error(call);
    return !has_failed;
  }

  [[nodiscard]] bool yields() const override { return batch_rank_ > 0; }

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
