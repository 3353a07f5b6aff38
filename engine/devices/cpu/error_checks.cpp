#include "engine/devices/cpu/error_checks.h"

#include "engine/devices/cpu/scalar_map.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// More would keep too many operands in registers.
constexpr size_t most_ops = 12;

bool is_float_arithmetic(const Statement& map) {
  using P = Primitive;
  return (map.result.dtype == DType::float32 || map.result.dtype == DType::float64) &&
         llvm::is_contained({P::add, P::subtract, P::multiply, P::divide, P::sqrt}, map.primitive);
}

}  // namespace

std::optional<size_t> ErrorChecks::producer_of(const Operand& operand) const {
  const auto found = producers_.find(operand.access.buffer);
  if (operand.kind != Operand::Kind::memory || found == producers_.end() ||
      operand.access.dtype != ops_[found->second].map->result.dtype) {
    return std::nullopt;
  }
  return found->second;
}

void ErrorChecks::add(const Statement& map, llvm::ArrayRef<Value*> operands, Value* result, bool is_held) {
  Op op{.map = &map, .operands = llvm::SmallVector<Value*, 3>(operands), .result = result};
  for (const Operand& operand : map.operands) op.producers.push_back(producer_of(operand));
  producers_.erase(map.result.buffer);
  if (!map.can_warn) return;
  if (is_float_arithmetic(map)) {
    // An infinite divisor gives zero.
    const size_t passed_on = map.primitive == Primitive::divide ? 1 : operands.size();
    for (const std::optional<size_t> producer : llvm::ArrayRef(op.producers).take_front(passed_on)) {
      if (producer) ops_[*producer].is_covered = true;
    }
    if (is_held) producers_[map.result.buffer] = ops_.size();
  }
  ops_.push_back(std::move(op));
}

bool ErrorChecks::is_due() const { return ops_.size() >= most_ops; }

Value* ErrorChecks::emit_test() {
  Value* any = nullptr;
  for (Op& op : ops_) {
    if (op.is_covered) continue;
    op.test = emit_may_have_failed(lanes_, *op.map, op.operands, op.result);
    any = any == nullptr ? op.test : lanes_.ir.CreateOr(any, op.test);
  }
  return any;
}

void ErrorChecks::emit_again(llvm::function_ref<void(SiteId)> note) {
  for (Op& op : ops_) {
    // So the first results need not stay alive.
    for (auto [operand, producer] : llvm::zip(op.operands, op.producers)) {
      if (producer) operand = ops_[*producer].result;
    }
    const auto repeat = [&] {
      op.result = emit_scalar_map(lanes_, *op.map, op.operands, true);
      note(op.map->site);
    };
    // Only arithmetic is sure to raise nothing that it should not.
    if (is_float_arithmetic(*op.map) || ops_.size() == 1) {
      repeat();
    } else {
      lanes_.emit_if(op.test, repeat, true);
    }
  }
}

void ErrorChecks::clear() {
  ops_.clear();
  producers_.clear();
}

}  // namespace jitscope::cpu
