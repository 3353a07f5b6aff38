#include "engine/devices/cpu/error_checks.h"

#include "engine/devices/cpu/scalar_map.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// More would keep too many operands in registers.
constexpr size_t most_ops = 12;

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
  for (size_t position = 0; position < operands.size(); ++position) {
    const std::optional<size_t> producer = op.producers[position];
    if (producer && passes_on_failure(map, position)) ops_[*producer].is_covered = true;
  }
  if (is_float_arithmetic(map) && is_held) producers_[map.result.buffer] = ops_.size();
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

bool ErrorChecks::has_closer_test() const {
  return llvm::any_of(ops_, [](const Op& op) { return is_float_arithmetic(*op.map); });
}

Value* ErrorChecks::emit_closer_test() {
  Value* any = lanes_.ir.getFalse();
  std::vector<Op> again = ops_;
  for (Op& op : again) {
    Value* has_failed = op.test;
    if (is_float_arithmetic(*op.map)) {
      for (auto [operand, producer] : llvm::zip(op.operands, op.producers)) {
        if (producer) operand = again[*producer].result;
      }
      if (op.is_covered) op.result = emit_scalar_map(lanes_, *op.map, op.operands, true);
      has_failed = emit_has_likely_failed(lanes_, *op.map, op.operands, op.result);
    }
    any = lanes_.ir.CreateOr(has_failed, any);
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
