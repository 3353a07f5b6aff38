#include "engine/devices/cpu/vector_memory.h"

#include <numeric>

namespace jitscope::cpu {
namespace {

using llvm::Value;
using Hazard = VectorPlan::Hazard;

/// A load of what two stores have only just written waits longer than scalar code takes.
constexpr int64_t least_vectors_behind = 4;

std::optional<int64_t> constant_of(const Value* value) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(value);
  return known == nullptr ? std::nullopt : std::optional(known->getSExtValue());
}

}  // namespace

Value* VectorMemory::magnitude(Value* value) {
  return ir_.CreateSelect(ir_.CreateIsNeg(value), ir_.CreateNeg(value), value);
}

Value* VectorMemory::ramp(Value* step) {
  llvm::SmallVector<uint64_t> lanes(plan_.width);
  std::iota(lanes.begin(), lanes.end(), 0);
  return ir_.CreateMul(lanes_.spread(step, plan_.width),
                       llvm::ConstantDataVector::get(ir_.getContext(), lanes));
}

Stretch::Line VectorMemory::distance_of(const Hazard& hazard) {
  return stretch_.line_of(*loop_.linear_offset(*hazard.other) - *loop_.linear_offset(*hazard.store));
}

Value* VectorMemory::emit_is_apart(const Hazard& hazard, Value* distance) {
  const int64_t bytes = item_bytes(hazard.store->dtype);
  Value* stride = stretch_.addresses_of(*hazard.store)->step;
  Value* pace = magnitude(stride);
  Value* is_apart = ir_.CreateICmpSGE(magnitude(distance),
                                      ir_.CreateMul(pace, ir_.getInt64(least_vectors_behind * plan_.width)));
  if (hazard.kind != Hazard::Kind::store) {
    // Loads come before stores, so they may read what a later iteration overwrites.
    Value* ahead = ir_.CreateSelect(ir_.CreateIsNeg(stride), ir_.CreateNeg(distance), distance);
    const int64_t least = hazard.kind == Hazard::Kind::earlier_load ? 0 : bytes;
    is_apart = ir_.CreateOr(is_apart, ir_.CreateICmpSGE(ahead, ir_.getInt64(least)));
  }
  if (const int64_t known = constant_of(pace).value_or(0); known >= 2 * bytes) {
    // Two columns of a matrix.
    Value* column = ir_.CreateSub(ir_.CreateURem(magnitude(distance), pace), ir_.getInt64(bytes));
    is_apart = ir_.CreateOr(is_apart, ir_.CreateICmpULE(column, ir_.getInt64(known - 2 * bytes)));
  }
  return is_apart;
}

Value* VectorMemory::emit_are_apart() {
  Value* all = ir_.getTrue();
  const auto add = [&](Value* condition) {
    const bool is_settled = constant_of(all) == 0 || constant_of(condition) == 0;
    all = is_settled ? ir_.getFalse() : ir_.CreateAnd(all, condition);
  };
  for (const Access* store : plan_.stores) {
    add(ir_.CreateICmpSGE(magnitude(stretch_.addresses_of(*store)->step),
                          ir_.getInt64(item_bytes(store->dtype))));
  }
  for (const Hazard& hazard : plan_.hazards) {
    const Stretch::Line distance = distance_of(hazard);
    if (constant_of(distance.step) == 0) {
      add(emit_is_apart(hazard, distance.first));
    } else {
      drifting_.push_back(hazard);
    }
  }
  return all;
}

Value* VectorMemory::emit_meet(Value* iteration) {
  // The middle of the bytes that the vector touches, and their number, both doubled to stay whole.
  const auto span_of = [&](const Access& access) {
    const Stretch::Line places = *stretch_.addresses_of(access);
    Value* first = ir_.CreatePtrToInt(stretch_.at(places, iteration), ir_.getInt64Ty());
    Value* reach = ir_.CreateMul(places.step, ir_.getInt64(plan_.width - 1));
    return std::pair(ir_.CreateAdd(ir_.CreateShl(first, 1), reach),
                     ir_.CreateAdd(magnitude(reach), ir_.getInt64(item_bytes(access.dtype))));
  };
  Value* any = ir_.getFalse();
  for (const Hazard& hazard : drifting_) {
    const auto [middle, bytes] = span_of(*hazard.store);
    const auto [other_middle, other_bytes] = span_of(*hazard.other);
    Value* distance = magnitude(ir_.CreateSub(middle, other_middle));
    any = ir_.CreateOr(ir_.CreateICmpSLT(distance, ir_.CreateAdd(bytes, other_bytes)), any);
  }
  return any;
}

Value* VectorMemory::gather(Value* addresses, DType dtype, Value* mask) {
  llvm::Type* type = lanes_.type(in_memory(dtype), plan_.width);
  Value* items =
      ir_.CreateMaskedGather(type, addresses, llvm::Align(1), mask, llvm::Constant::getNullValue(type));
  return dtype == DType::boolean ? ir_.CreateIsNotNull(items) : items;
}

Value* VectorMemory::load(const Access& access, Value* iteration, Value* mask) {
  const Stretch::Line places = *stretch_.addresses_of(access);
  Value* first = stretch_.at(places, iteration);
  const std::optional<int64_t> stride = constant_of(places.step);
  if (stride && mask == nullptr) {
    lanes_.width = lanes_.active = plan_.width;
    Value* items = lanes_.spread(lanes_.load(first, access.dtype, *stride), plan_.width);
    lanes_.width = lanes_.active = 1;
    return items;
  }
  if (stride == 0) {
    // If no lane wants the item, it may be out of bounds.
    Value* is_wanted = ir_.CreateIsNotNull(ir_.CreateBitCast(mask, ir_.getIntNTy(plan_.width)));
    Value* place = ir_.CreateSelect(is_wanted, first, ir_.GetInsertBlock()->getParent()->getArg(0));
    return lanes_.spread(lanes_.load(place, access.dtype, 0), plan_.width);
  }
  if (stride != item_bytes(access.dtype)) {
    return gather(ir_.CreatePtrAdd(first, ramp(places.step)), access.dtype, mask);
  }
  llvm::Type* type = lanes_.type(in_memory(access.dtype), plan_.width);
  Value* items = ir_.CreateMaskedLoad(type, first, llvm::Align(1), mask, llvm::Constant::getNullValue(type));
  return access.dtype == DType::boolean ? ir_.CreateIsNotNull(items) : items;
}

void VectorMemory::store(const Access& access, Value* iteration, Value* items, Value* mask) {
  const Stretch::Line places = *stretch_.addresses_of(access);
  Value* first = stretch_.at(places, iteration);
  const std::optional<int64_t> stride = constant_of(places.step);
  if (stride && mask == nullptr) {
    lanes_.width = lanes_.active = plan_.width;
    lanes_.store(items, first, access.dtype, *stride);
    lanes_.width = lanes_.active = 1;
    return;
  }
  items = ir_.CreateZExtOrBitCast(items, lanes_.type(in_memory(access.dtype), plan_.width));
  if (stride == item_bytes(access.dtype)) {
    ir_.CreateMaskedStore(items, first, llvm::Align(1), mask);
  } else {
    ir_.CreateMaskedScatter(items, ir_.CreatePtrAdd(first, ramp(places.step)), llvm::Align(1), mask);
  }
}

}  // namespace jitscope::cpu
