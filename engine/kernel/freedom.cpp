#include "engine/kernel/freedom.h"

#include <algorithm>

#include "engine/kernel/chunk.h"

namespace jitscope {
namespace {

constexpr int64_t chunk_factor = 4;
/// A chunk beyond this stands for the whole loop.
constexpr int64_t longest_chunk = int64_t{1} << 32;

template <class Test>
bool any_step(const std::vector<Instruction>& body, const Test& test) {
  return std::ranges::any_of(
      body, [&](const Instruction& step) { return test(step) || any_step(step.body, test); });
}

bool sums_by_lanes(const Instruction& step) {
  return step.kind == Instruction::Kind::accumulate && step.order.kind == FoldOrder::Kind::any &&
         step.reduction <= Reduction::product && is_inexact(step.dtype);
}

/// Each width of vector has its own version, and they may round otherwise.
bool calls_vector_function(const Instruction& step) {
  return step.primitive == Primitive::library && !step.function.runs_loop();
}

bool has_partial_result(const Instruction& step) { return step.access.chunk_stride != 0; }

}  // namespace

bool allows(const Kernel& kernel, const KernelSchedule& schedule) {
  if (schedule.vector_bits != 0 && any_step(kernel.body, sums_by_lanes)) return false;
  if (schedule.vector_bits != 0 && any_step(kernel.body, calls_vector_function)) return false;
  return schedule.chunk == KernelSchedule::Chunk::usual ||
         (kernel.may_be_cut() && kernel.chunk_extent < longest_chunk && kernel.passed.empty() &&
          !any_step(kernel.body, has_partial_result));
}

int64_t chunk_extent_under(const Kernel& kernel, KernelSchedule::Chunk chunk) {
  if (chunk == KernelSchedule::Chunk::usual) return kernel.chunk_extent;
  if (chunk == KernelSchedule::Chunk::larger) return kernel.chunk_extent * chunk_factor;
  const int64_t grain = kernel.chunk_extent % chunk_alignment == 0 ? chunk_alignment : 1;
  return std::max(grain, kernel.chunk_extent / chunk_factor / grain * grain);
}

}  // namespace jitscope
