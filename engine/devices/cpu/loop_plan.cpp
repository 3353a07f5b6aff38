#include "engine/devices/cpu/loop_plan.h"

#include <algorithm>
#include <bit>

#include "engine/kernel/chunk.h"

namespace jitscope::cpu {
namespace {

using Kind = Instruction::Kind;

/// Two registers a value hide the latency of one chain of ops behind the other. One of 512 bits does as well,
/// and leaves a shorter tail.
constexpr int64_t registers_per_value = 2;
constexpr int64_t most_bytes_per_value = 64;
constexpr unsigned least_vector_width = 4;

const Instruction* definition_of(const Instruction& loop, Register value) {
  const auto found = std::ranges::find_if(loop.body, [&](const Instruction& step) {
    return (step.kind == Kind::map || step.kind == Kind::load) && step.result == value;
  });
  return found == loop.body.end() ? nullptr : &*found;
}

/// The bools that the step turns into numbers.
std::optional<Register> widened_mask(const Instruction& loop, const Instruction& step) {
  if (step.kind != Kind::map || step.primitive != Primitive::cast) return std::nullopt;
  const Instruction* source = definition_of(loop, step.operands[0]);
  if (source == nullptr || source->dtype != DType::boolean) return std::nullopt;
  return source->result;
}

}  // namespace

unsigned padded_width(int64_t items) {
  return std::max(least_vector_width, std::bit_ceil(static_cast<unsigned>(items)));
}

unsigned width_of(const Instruction& loop, const Host& host) {
  int64_t widest = 1;
  for (const Instruction& step : loop.body) {
    const bool has_unknown_stride = !step.access.strides.empty() && !step.access.strides.back().is_constant();
    if (step.kind == Kind::loop || loop.is_in_order || has_unknown_stride ||
        step.order.kind == FoldOrder::Kind::pieces) {
      return 1;
    }
    // A count never widens its mask. Any other use of the numbers is as wide as they are.
    if (item_bytes(step.dtype) <= widest || widened_mask(loop, step) || counted_mask(loop, step)) continue;
    widest = item_bytes(step.dtype);
  }
  const int64_t bytes = std::min(registers_per_value * host.vector_bytes(), most_bytes_per_value);
  return padded_width(std::min({bytes / widest, chunk_alignment, loop.extent.guess()}));
}

unsigned unrolled_width_of(const Instruction& loop, const Host& host) {
  const unsigned width = width_of(loop, host);
  unsigned unrolled = width == 1 ? 1 : width * host.unrolling();
  while (unrolled > width && unrolled > loop.extent.guess()) unrolled /= 2;
  return unrolled;
}

std::optional<Register> counted_mask(const Instruction& loop, const Instruction& step) {
  const bool is_exact_sum = step.kind == Kind::accumulate && step.reduction == Reduction::sum &&
                            step.order.kind == FoldOrder::Kind::any &&
                            (step.dtype == DType::int64 || step.dtype == DType::float64);
  if (!is_exact_sum || step.operands.empty()) return std::nullopt;
  const Instruction* items = definition_of(loop, step.operands[0]);
  return items == nullptr ? std::nullopt : widened_mask(loop, *items);
}

bool is_long_copy(const Instruction& loop) {
  constexpr int64_t least_bytes = 1024;
  if (loop.body.size() != 2 || loop.is_in_order) return false;
  const Instruction& load = loop.body[0];
  const Instruction& store = loop.body[1];
  if (load.kind != Kind::load || store.kind != Kind::store || load.access.is_indirect) return false;
  const Size& stride = load.access.strides.back();
  const int64_t bytes = item_bytes(load.dtype);
  return stride == store.access.strides.back() && (stride == bytes || stride == -bytes) &&
         store.operands == std::vector{load.result} && loop.extent.guess() * bytes >= least_bytes;
}

const Instruction* deciding_step(const Instruction& loop) {
  const Instruction* found = nullptr;
  for (const Instruction& step : loop.body) {
    if (step.site || step.kind == Kind::loop || step.kind == Kind::store || step.kind == Kind::call) {
      return nullptr;
    }
    if (step.kind != Kind::accumulate) continue;
    if (found != nullptr || step.dtype != DType::boolean) return nullptr;
    found = &step;
  }
  return found;
}

}  // namespace jitscope::cpu
