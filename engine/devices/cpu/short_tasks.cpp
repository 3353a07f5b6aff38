#include "engine/devices/cpu/short_tasks.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "engine/core/activity.h"
#include "engine/core/memory_pool.h"
#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/cpu/library_calls.h"
#include "engine/devices/cpu/scalar_map.h"
#include "engine/devices/interface/backend.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;

/// Estimates are whole numbers of this fraction of a nanosecond.
constexpr int64_t ticks_per_ns = 256;
constexpr int64_t ns_per_task = 5;

int64_t in_ticks(double ns) { return std::llround(std::ceil(ns * ticks_per_ns)); }

bool calls_library(const std::vector<Instruction>& body) {
  return std::ranges::any_of(body, [](const Instruction& step) {
    return step.primitive == Primitive::library || calls_library(step.body);
  });
}

bool needs_undo(const Kernel& kernel) { return kernel.can_warn && !kernel.overwrites.empty(); }

}  // namespace

bool ShortTasks::may_be_short(uint32_t task) const {
  const Task& work = schedule_.tasks[task];
  if (const auto* launch = std::get_if<task::Launch>(&work)) {
    const Kernel& kernel = schedule_.kernels[launch->kernel];
    const auto is_long = [](const auto& each) {
      return each.first.is_constant() &&
             static_cast<double>(each.first.value()) * each.second > ControlCall::longest_short_ns;
    };
    return (!needs_undo(kernel) || kernel.saves_as_it_goes) && std::ranges::none_of(kernel.work, is_long);
  }
  if (const auto* product = std::get_if<Statement>(&work)) {
    // The runtime may choose other code than NumPy's, which must then serve every iteration.
    return product->kind == Statement::Kind::matmul && product->extents.size() == 3 &&
           product->extents[2] != 1 && (!product->function.sums_in_any_order || product->extents[1] == 1);
  }
  return std::holds_alternative<task::Reserve>(work) || std::holds_alternative<task::CountChunks>(work);
}

Value* ShortTasks::size(const Size& polynomial) {
  return emit_size(ir_, polynomial, [&](Size::Symbol symbol) {
    return chunk_counts_.contains(symbol) ? ir_.getInt64(1) : memory_.read(symbol);
  });
}

Value* ShortTasks::emit_has_room(const task::Reserve& reserve) {
  Value* block = memory_.base(reserve.buffer);
  Value* exists = ir_.CreateIsNotNull(block);
  Value* header = ir_.CreatePtrAdd(block, ir_.getInt64(-int64_t{MemoryPool::header_bytes}));
  Value* capacity = ir_.CreateLoad(ir_.getInt64Ty(), ir_.CreateSelect(exists, header, memory_.call()));
  return ir_.CreateAnd(exists, ir_.CreateICmpULE(size(schedule_.buffers[reserve.buffer].bytes), capacity));
}

Value* ShortTasks::emit_fits(const Kernel& kernel) {
  Size bytes = kernel.scratch_bytes;
  for (const Overwrite& overwrite : kernel.overwrites) {
    if (needs_undo(kernel)) bytes = bytes + product(overwrite.extents) * item_bytes(overwrite.access.dtype);
  }
  return ir_.CreateAnd(ir_.CreateICmpSLE(size(kernel.extent), ir_.getInt64(kernel.chunk_extent)),
                       ir_.CreateICmpULE(size(bytes), ir_.getInt64(ControlCall::short_scratch_bytes)));
}

ShortTasks::Estimate ShortTasks::emit_estimate(uint32_t first, uint32_t end) {
  Value* fits = ir_.getTrue();
  Size ticks = (end - first) * ns_per_task * ticks_per_ns;
  for (const Task& task : std::span(schedule_.tasks).subspan(first, end - first)) {
    if (const auto* count = std::get_if<task::CountChunks>(&task)) {
      const Kernel& kernel = schedule_.kernels[count->kernel];
      chunk_counts_.insert(*kernel.chunk_count);
      fits = ir_.CreateAnd(ir_.CreateICmpSLE(size(kernel.extent), ir_.getInt64(kernel.chunk_extent)), fits);
    } else if (const auto* reserve = std::get_if<task::Reserve>(&task)) {
      fits = ir_.CreateAnd(emit_has_room(*reserve), fits);
    } else if (const auto* launch = std::get_if<task::Launch>(&task)) {
      const Kernel& kernel = schedule_.kernels[launch->kernel];
      fits = ir_.CreateAnd(emit_fits(kernel), fits);
      for (const auto& [items, ns_each] : kernel.work) ticks = ticks + items * in_ticks(ns_each);
    } else {
      const auto& statement = std::get<Statement>(task);
      fits = ir_.CreateAnd(ir_.CreateICmpSGT(size(statement.extents[2]), ir_.getInt64(1)), fits);
      ticks = ticks + product(statement.extents) * in_ticks(statement.estimated_ns_per_item());
    }
  }
  Value* ns = ir_.CreateUDiv(size(ticks), ir_.getInt64(ticks_per_ns));
  Value* limit = ir_.CreateLoad(ir_.getInt64Ty(), memory_.field(offsetof(ControlCall, short_ns)));
  return {ir_.CreateAnd(ir_.CreateICmpULT(ns, limit), fits), ns};
}

/// Underflow is never watched, so it may stay raised.
Value* ShortTasks::emit_is_flagged() {
  constexpr FloatFlags watched = all_float_flags & ~FE_UNDERFLOW;
#ifdef __x86_64__
  llvm::AllocaInst* status = lanes_.variable(ir_.getInt32Ty());
  ir_.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {}, {status});
  return ir_.CreateIsNotNull(ir_.CreateAnd(lanes_.read(status), watched));
#else
  return ir_.CreateIsNotNull(
      lanes_.call(reinterpret_cast<void*>(fetestexcept), ir_.getInt32Ty(), {ir_.getInt32(watched)}));
#endif
}

bool ShortTasks::only_combines_chunks(const Kernel& kernel) const {
  return std::ranges::all_of(kernel.body, [&](const Instruction& loop) {
    const std::vector<BufferId> symbols = loop.extent.symbols();
    return symbols.size() == 1 && chunk_counts_.contains(symbols[0]) && loop.body.size() == 2 &&
           loop.body[0].kind == Instruction::Kind::load &&
           loop.body[1].kind == Instruction::Kind::accumulate &&
           loop.body[1].order.kind == FoldOrder::Kind::any;
  });
}

/// With one chunk, its partial result is the whole.
void ShortTasks::emit_sole_partials(const Kernel& kernel) {
  const auto place = [&](const Access& access) {
    return ir_.CreatePtrAdd(memory_.base(access.buffer), size(access.offset));
  };
  for (const Instruction& loop : kernel.body) {
    const Access& partial = loop.body[0].access;
    Value* result = lanes_.load(place(partial), partial.dtype, 0);
    lanes_.store(result, place(loop.body[1].access), partial.dtype, 0);
  }
}

void ShortTasks::emit_launch(uint32_t task, size_t index, bool are_flags_clean) {
  const Kernel& kernel = schedule_.kernels[index];
  if (kernel.sole_site && !are_flags_clean) {
    lanes_.emit_if(emit_is_flagged(), [&] { helpers_.clear_flags(); }, true);
  }
  constexpr size_t launch = offsetof(ControlCall, short_launch);
  ir_.CreateStore(size(kernel.extent), memory_.field(launch + offsetof(KernelCall, end)));
  Value* entry = ir_.CreatePtrAdd(memory_.pointer_field(offsetof(ControlCall, kernels)),
                                  ir_.getInt64(index * sizeof(KernelEntry)));
  const auto part = [&](size_t offset) {
    return ir_.CreateLoad(ir_.getPtrTy(), ir_.CreatePtrAdd(entry, ir_.getInt64(offset)));
  };
  auto* signature = llvm::FunctionType::get(ir_.getVoidTy(), {ir_.getPtrTy(), ir_.getPtrTy()}, false);
  Value* function = part(offsetof(KernelEntry, function));
  ir_.CreateCall(signature, function, {memory_.field(launch), part(offsetof(KernelEntry, buffers))});
  if (!kernel.may_raise_flags) return;
  // A library's loop may have moved its flags to the log.
  lanes_.emit_if(
      calls_library(kernel.body) ? ir_.getTrue() : emit_is_flagged(),
      [&] { ask(offsetof(ControlCall, end_short_launch), {memory_.call(), ir_.getInt32(task)}); }, true);
}

/// As `run_matmul` does it.
void ShortTasks::emit_product(uint32_t task, const Statement& product) {
  const Access& left = product.operands[0].access;
  const Access& right = product.operands[1].access;
  const Access& result = product.result;
  const auto sizes = [&](const Sizes& all) {
    llvm::SmallVector<Value*, 9> values;
    for (const Size& each : all) values.push_back(size(each));
    return stack_array(lanes_, values);
  };
  llvm::SmallVector<Value*, 3> matrices;
  for (const Access* access : {&left, &right, &result}) {
    matrices.push_back(ir_.CreatePtrAdd(memory_.base(access->buffer), size(access->offset)));
  }
  const Sizes& extents = product.extents;
  const bool is_dot = extents[0] == 1 && extents[1] == 1 && product.function.dot != nullptr;
  if (is_dot) {
    lanes_.call(reinterpret_cast<void*>(product.function.dot), ir_.getVoidTy(),
                {matrices[0], size(left.strides[2]), matrices[1], size(right.strides[2]), matrices[2],
                 size(extents[2]), lanes_.address_of(nullptr)});
  } else {
    lanes_.call(reinterpret_cast<void*>(product.function.loop), ir_.getVoidTy(),
                {stack_array(lanes_, matrices), sizes({1, extents[0], extents[2], extents[1]}),
                 sizes({0, 0, 0, left.strides[0], left.strides[2], right.strides[2], right.strides[1],
                        result.strides[0], result.strides[1]}),
                 lanes_.address_of(product.function.data)});
  }
  if (!product.can_warn) return;
  // An error leaves its trace in the sum, which is quicker to look at than the flags.
  lanes_.emit_if(
      is_dot ? emit_may_have_failed(lanes_, product, {}, lanes_.load(matrices[2], result.dtype, 0))
             : emit_is_flagged(),
      [&] {
        ask(offsetof(ControlCall, run_tasks), {memory_.call(), ir_.getInt32(task), ir_.getInt32(task + 1)});
      },
      true);
}

void ShortTasks::emit(uint32_t first, uint32_t end) {
  Value* step = memory_.pointer_field(offsetof(ControlCall, step));
  Value* step_around = ir_.CreateLoad(ir_.getInt32Ty(), step);
  bool are_flags_clean = false;
  for (uint32_t index = first; index < end; ++index) {
    const Task& task = schedule_.tasks[index];
    if (std::holds_alternative<task::Reserve>(task)) continue;
    if (const auto* count = std::get_if<task::CountChunks>(&task)) {
      ir_.CreateStore(ir_.getInt64(1), memory_.base(*schedule_.kernels[count->kernel].chunk_count));
      continue;
    }
    ir_.CreateStore(ir_.getInt32(ThreadActivity::step_of_task(index)), step, /*isVolatile=*/true);
    if (const auto* launch = std::get_if<task::Launch>(&task)) {
      if (only_combines_chunks(schedule_.kernels[launch->kernel])) {
        emit_sole_partials(schedule_.kernels[launch->kernel]);
        continue;
      }
      emit_launch(index, launch->kernel, are_flags_clean);
      are_flags_clean = are_flags_clean || schedule_.kernels[launch->kernel].may_raise_flags;
    } else {
      emit_product(index, std::get<Statement>(task));
      are_flags_clean = false;
    }
  }
  ir_.CreateStore(step_around, step, /*isVolatile=*/true);
  chunk_counts_.clear();
}

}  // namespace jitscope::cpu
