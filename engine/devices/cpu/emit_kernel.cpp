#include "engine/devices/cpu/emit_kernel.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>

#include "engine/devices/cpu/arithmetic.h"
#include "engine/devices/cpu/bit_accumulators.h"
#include "engine/devices/cpu/emit_function.h"
#include "engine/devices/cpu/inline_math.h"
#include "engine/devices/cpu/lane_accumulator.h"
#include "engine/devices/cpu/library_calls.h"
#include "engine/devices/cpu/loop_plan.h"
#include "engine/devices/cpu/ordered_accumulators.h"

namespace jitscope::cpu {
namespace {

using llvm::Value;
using Kind = Instruction::Kind;

constexpr int64_t many_steps = 8;
constexpr int64_t most_steps = int64_t{1} << 44;

void save_flags(ErrorLog* log, uint32_t /*site*/) { log->saved |= take_float_flags(); }
void note_flags(ErrorLog* log, uint32_t site) { log->by_site[site] |= take_float_flags(); }
void drop_flags(ErrorLog* /*log*/, uint32_t /*site*/) { take_float_flags(); }

bool has_math_function(const std::vector<Instruction>& body) {
  return std::ranges::any_of(body, [](const Instruction& step) {
    return (!step.function.math_name.empty() && !step.function.runs_loop()) || has_math_function(step.body);
  });
}

/// Such a kernel gains more from wide vectors than it loses to a lower clock.
bool is_long_and_math_bound(const Kernel& kernel) {
  constexpr double long_from_ns = 50'000;
  double estimated_ns = 0;
  for (const auto& [items, ns_each] : kernel.work) {
    estimated_ns += static_cast<double>(items.guess()) * ns_each;
  }
  return estimated_ns >= long_from_ns && has_math_function(kernel.body);
}

class KernelEmitter {
 public:
  KernelEmitter(llvm::Function& function, const Kernel& kernel, Variant variant, const Host& host)
      : lanes_(function, host),
        ir_(lanes_.ir),
        kernel_(kernel),
        variant_(variant),
        call_(function.getArg(0)),
        buffer_ids_(function.getArg(1)),
        values_(kernel.registers),
        dtypes_(kernel.registers) {}

  void emit() {
    Value* table = field(offsetof(KernelCall, buffers), ir_.getPtrTy());
    llvm::Type* id_type = ir_.getIntNTy(8 * sizeof(BufferId));
    for (size_t position = 0; position < kernel_.buffers.size(); ++position) {
      Value* id = ir_.CreateLoad(id_type, ir_.CreateConstGEP1_64(id_type, buffer_ids_, position));
      bases_[kernel_.buffers[position]] = ir_.CreateLoad(
          ir_.getPtrTy(), ir_.CreateGEP(ir_.getPtrTy(), table, ir_.CreateZExt(id, ir_.getInt64Ty())));
    }
    for (const BufferId symbol : kernel_.symbols) {
      symbols_[symbol] = ir_.CreateLoad(ir_.getInt64Ty(), bases_.at(symbol));
    }
    scratch_ = field(offsetof(KernelCall, scratch), ir_.getPtrTy());
    for (const auto& [buffer, offset] : kernel_.scratch_offsets) bases_[buffer] = in_scratch(offset);
    for (const auto& [buffer, place] : kernel_.passed) {
      Value* skipped =
          ir_.CreateMul(field(offsetof(KernelCall, begin), ir_.getInt64Ty()), ir_.getInt64(place.second));
      bases_[buffer] = ir_.CreatePtrAdd(field(offsetof(KernelCall, handoff), ir_.getPtrTy()),
                                        ir_.CreateSub(ir_.getInt64(place.first), skipped));
    }
    chunk_ = field(offsetof(KernelCall, chunk), ir_.getInt64Ty());
    if (kernel_.saves_as_it_goes && variant_ == Variant::fast) {
      place_undo_copies(in_scratch(kernel_.scratch_bytes));
    }
    emit_body(kernel_.body);
    ir_.CreateRetVoid();
  }

 private:
  struct Range {
    Value* begin = nullptr;
    Value* end = nullptr;
  };

  Value* field(size_t offset, llvm::Type* type) {
    return ir_.CreateLoad(type, ir_.CreatePtrAdd(call_, ir_.getInt64(offset)));
  }

  Value* in_scratch(int64_t offset) { return ir_.CreatePtrAdd(scratch_, ir_.getInt64(offset)); }

  void call_with_log(void (*helper)(ErrorLog*, uint32_t), SiteId site) {
    lanes_.call(reinterpret_cast<void*>(helper), ir_.getVoidTy(),
                {field(offsetof(KernelCall, errors), ir_.getPtrTy()), ir_.getInt32(site)});
  }

  void note_errors_of(const Instruction& step) {
    if (variant_ != Variant::checked) return;
    if (step.site) return call_with_log(note_flags, *step.site);
    // An op that NumPy keeps quiet about, such as einsum, must not leave its errors to the next.
    const bool computes = step.kind == Kind::map || step.kind == Kind::call || step.kind == Kind::accumulate;
    if (computes) call_with_log(drop_flags, 0);
  }

  Value* size(const Size& polynomial) {
    return emit_size(ir_, polynomial, [&](Size::Symbol symbol) { return symbols_.at(symbol); });
  }

  /// For lane 0. Loops that have ended, which an accumulator's access still lists, have stride 0.
  Value* position(const Access& access) {
    Value* sum = size(access.offset);
    const auto add = [&](Value* counter, const Size& stride) {
      if (stride != 0) sum = ir_.CreateAdd(sum, ir_.CreateMul(counter, size(stride)));
    };
    add(chunk_, access.chunk_stride);
    for (size_t depth = 0; depth < counters_.size(); ++depth) add(counters_[depth], access.strides[depth]);
    return sum;
  }

  Value* address(const Access& access) {
    Value* offset = position(access);
    if (const auto tile = kernel_.tiles.find(access.buffer); tile != kernel_.tiles.end()) {
      offset = ir_.CreateSub(offset, ir_.CreateMul(tile_.begin, ir_.getInt64(tile->second)));
    }
    return ir_.CreatePtrAdd(bases_.at(access.buffer), offset);
  }

  [[nodiscard]] int64_t lane_stride(const Access& access) const {
    return lanes_.width == 1 ? 0 : access.strides.back().value();
  }

  Value* positions(const Access& access) {
    Value* first = position(access);
    if (lane_stride(access) == 0) return first;
    llvm::SmallVector<uint64_t> steps(lanes_.width, 0);
    for (unsigned lane = 0; lane < lanes_.active; ++lane) steps[lane] = lane * lane_stride(access);
    return ir_.CreateAdd(lanes_.spread(first, lanes_.width),
                         llvm::ConstantDataVector::get(ir_.getContext(), steps));
  }

  Value* emit_load(const Instruction& step) {
    if (!step.access.is_indirect) {
      return lanes_.load(address(step.access), step.dtype, lane_stride(step.access));
    }
    Value* offsets = ir_.CreateAdd(lanes_.spread(positions(step.access), lanes_.width),
                                   lanes_.spread(values_[step.operands.back()], lanes_.width));
    // Bools become bits together, since putting one into a mask is slow.
    const bool is_mask = step.dtype == DType::boolean;
    Value* items = nullptr;
    for (unsigned lane = 0; lane < lanes_.active; ++lane) {
      Value* place = ir_.CreatePtrAdd(bases_.at(step.access.buffer), lanes_.take(offsets, lane, 1, 1));
      Value* item = lanes_.load(place, is_mask ? DType::uint8 : step.dtype, 0);
      items = lane == 0 ? lanes_.spread(item, lanes_.width) : ir_.CreateInsertElement(items, item, lane);
    }
    return is_mask ? ir_.CreateIsNotNull(items) : items;
  }

  /// One dense copy after another, each of this chunk's iterations alone.
  void place_undo_copies(Value* start) {
    Value* begin = field(offsetof(KernelCall, begin), ir_.getInt64Ty());
    Value* iterations = ir_.CreateSub(field(offsetof(KernelCall, end), ir_.getInt64Ty()), begin);
    for (const auto& [access, extents] : kernel_.overwrites) {
      const Access dense{
          .dtype = access.dtype,
          .strides = dense_layout(extents, item_bytes(access.dtype), c_order(extents.size())).strides};
      Value* bytes_each = size(dense.strides[0]);
      undo_copies_[access] = {ir_.CreatePtrAdd(start, ir_.CreateNeg(ir_.CreateMul(begin, bytes_each))),
                              dense};
      start = ir_.CreatePtrAdd(start, ir_.CreateMul(iterations, bytes_each));
    }
  }

  /// An indirect store runs in order, and so has one lane.
  void emit_store(const Instruction& step) {
    Value* place = address(step.access);
    if (step.access.is_indirect) place = ir_.CreatePtrAdd(place, values_[step.operands.back()]);
    if (const auto found = undo_copies_.find(step.access); found != undo_copies_.end()) {
      const auto& [base, dense] = found->second;
      lanes_.store(lanes_.load(place, step.dtype, lane_stride(step.access)),
                   ir_.CreatePtrAdd(base, position(dense)), step.dtype, lane_stride(dense));
    }
    lanes_.store(values_[step.operands[0]], place, step.dtype, lane_stride(step.access));
  }

  /// 512 bits only for a loop that fills them. Its tail takes the same function, so equal items stay equal.
  [[nodiscard]] unsigned math_bytes(DType dtype) const {
    constexpr unsigned narrow = 32;
    const bool is_filled = loop_width_ * std::max(item_bytes(dtype), item_bytes(DType::float32)) > narrow;
    return is_filled ? lanes_.host.vector_bytes() : std::min(narrow, lanes_.host.vector_bytes());
  }

  Value* emit_map(const Instruction& step) {
    llvm::SmallVector<Value*, 3> operands;
    llvm::SmallVector<DType, 3> dtypes;
    for (const Register operand : step.operands) {
      operands.push_back(values_[operand]);
      dtypes.push_back(dtypes_[operand]);
    }
    if (step.primitive == Primitive::library) {
      if (variant_ == Variant::fast && !step.function.runs_loop()) {
        if (Value* result = emit_inline_math(lanes_, step.function.math_name, step.dtype, operands[0])) {
          return result;
        }
        const unsigned bytes = math_bytes(step.dtype);
        void* function =
            lanes_.host.vector_function(step.function.math_name, step.dtype, operands.size(), bytes);
        if (function != nullptr) return emit_vector_call(lanes_, function, bytes, step.dtype, operands);
      }
      if (variant_ == Variant::fast) call_with_log(save_flags, 0);
      return emit_borrowed_loop(lanes_, step.function, operands, dtypes, step.dtype);
    }
    for (Value*& operand : operands) operand = lanes_.spread(operand, lanes_.width);
    if (step.primitive == Primitive::cast) return emit_cast(lanes_, operands[0], dtypes[0], step.dtype);
    return emit_primitive(lanes_, step.primitive, dtypes.back(), operands);
  }

  void emit_call(const Instruction& step) {
    llvm::SmallVector<LoopArgument, 4> arguments;
    counters_.push_back(tile_.begin);
    for (const Access& source : step.sources) {
      arguments.push_back({address(source), item_bytes(source.dtype)});
    }
    counters_.pop_back();
    if (variant_ == Variant::fast) call_with_log(save_flags, 0);
    emit_loop_call(lanes_, step.function, arguments, ir_.CreateSub(tile_.end, tile_.begin));
  }

  Value* items_for(const Instruction& accumulate) {
    if (accumulate.operands.empty()) return address(accumulate.sources[0]);
    const auto counted = counted_masks_.find(&accumulate);
    return values_[counted == counted_masks_.end() ? accumulate.operands[0] : counted->second];
  }

  /// An unrolled step gives its vectors one after the other, so that a sum keeps its order.
  void emit_accumulate(const Instruction& step) {
    Value* items = items_for(step);
    const unsigned width = lanes_.width;
    if (width <= loop_width_) return accumulators_.at(&step)->add(items);
    lanes_.width = lanes_.active = loop_width_;
    for (unsigned first = 0; first < width; first += loop_width_) {
      accumulators_.at(&step)->add(lanes_.take(items, first, loop_width_, loop_width_));
    }
    lanes_.width = lanes_.active = width;
  }

  void emit_body(const std::vector<Instruction>& body) {
    for (const Instruction& step : body) {
      const auto define = [&](Value* value) {
        values_[step.result] = value;
        dtypes_[step.result] = step.dtype;
      };
      switch (step.kind) {
        case Kind::loop: tile_.begin == nullptr ? emit_loop(step) : emit_iterations(step, tile_); break;
        case Kind::constant: define(lanes_.constant(step.constant)); break;
        case Kind::position: define(positions(step.access)); break;
        case Kind::load: define(emit_load(step)); break;
        case Kind::map: define(emit_map(step)); break;
        case Kind::call: emit_call(step); break;
        case Kind::store: emit_store(step); break;
        case Kind::accumulate: emit_accumulate(step); break;
      }
      note_errors_of(step);
    }
  }

  std::unique_ptr<Accumulator> start_accumulator(const Instruction& step, unsigned width, int64_t steps) {
    Value* so_far = step.folds_into_memory ? lanes_.load(address(step.access), step.dtype, 0) : nullptr;
    if (counted_masks_.contains(&step)) return start_count(lanes_, step.dtype, so_far);
    const bool is_wide_float = step.dtype == DType::float32 || step.dtype == DType::float64;
    if (step.reduction >= Reduction::maximum && is_wide_float && width > 1 && steps >= many_steps) {
      return start_float_extreme(lanes_, step.reduction, step.dtype, width, so_far);
    }
    if (step.order.kind == FoldOrder::Kind::any) {
      return std::make_unique<LaneAccumulator>(lanes_, step.reduction, step.dtype, width, steps, so_far);
    }
    OrderedStart start{
        .total = so_far == nullptr ? lanes_.constant(identity_of(step.reduction, step.dtype)) : so_far,
        .memory = in_scratch(step.scratch_offset),
        .line_items = size(step.order.line_items),
        .width = width};
    if (step.access.chunk_stride != 0) {
      start.piece = address(step.access);
      start.first_item =
          ir_.CreateMul(field(offsetof(KernelCall, begin), ir_.getInt64Ty()),
                        size(product({step.folded_extents.begin() + 1, step.folded_extents.end()})));
    }
    return start_ordered_accumulator(lanes_, step, start);
  }

  /// Starts the accumulators, in `loop` or deeper, that run from the loop now being entered.
  void start_accumulators(const Instruction& loop, int64_t outer_steps,
                          std::vector<const Instruction*>& started) {
    const unsigned width = width_of(loop, lanes_.host);
    const bool is_known = loop.extent.is_constant() && outer_steps < most_steps;
    const int64_t steps = is_known ? outer_steps * ((loop.extent.value() + width - 1) / width) : most_steps;
    for (const Instruction& step : loop.body) {
      if (step.kind == Kind::loop) {
        start_accumulators(step, loop.tile_extent == 0 ? steps : outer_steps, started);
      }
      if (step.kind != Kind::accumulate || step.first_loop != counters_.size()) continue;
      if (const std::optional<Register> mask = counted_mask(loop, step)) counted_masks_[&step] = *mask;
      accumulators_[&step] = start_accumulator(step, width, steps);
      started.push_back(&step);
    }
  }

  void finish_accumulator(const Instruction& step) {
    if (Value* total = accumulators_.extract(&step).mapped()->finish()) {
      lanes_.store(total, address(step.access), step.dtype, 0);
    }
    note_errors_of(step);
  }

  void emit_iteration(const Instruction& loop, Value* counter, unsigned width, unsigned active) {
    counters_.push_back(counter);
    lanes_.width = width;
    lanes_.active = active;
    loop_width_ = width_of(loop, lanes_.host);
    emit_body(loop.body);
    lanes_.width = lanes_.active = loop_width_ = 1;
    counters_.pop_back();
  }

  /// Whether the last iteration has settled an `any` or an `all`.
  Value* is_decided(const Instruction& step) {
    Value* truths = values_[step.operands[0]];
    const bool is_any = identity_of(step.reduction, DType::boolean).bits == 0;
    if (!is_any) truths = ir_.CreateNot(truths);
    return ir_.CreateIsNotNull(ir_.CreateBitCast(truths, ir_.getIntNTy(Lanes::width_of(truths))));
  }

  /// The C library knows when to bypass the caches.
  void emit_copy(const Instruction& loop, Range range) {
    const int64_t stride = loop.body[0].access.strides.back().value();
    lanes_.emit_if(ir_.CreateICmpSLT(range.begin, range.end), [&] {
      counters_.push_back(stride > 0 ? range.begin : ir_.CreateSub(range.end, ir_.getInt64(1)));
      Value* source = address(loop.body[0].access);
      Value* destination = address(loop.body[1].access);
      counters_.pop_back();
      Value* bytes = ir_.CreateMul(ir_.CreateSub(range.end, range.begin), ir_.getInt64(std::abs(stride)));
      lanes_.call(reinterpret_cast<void*>(std::memmove), ir_.getPtrTy(), {destination, source, bytes});
    });
  }

  void emit_iterations(const Instruction& loop, Range range) {
    if (is_long_copy(loop) && !undo_copies_.contains(loop.body[1].access)) return emit_copy(loop, range);
    const unsigned width = width_of(loop, lanes_.host);
    Value* whole_end = ir_.CreateAnd(size(loop.extent), -int64_t{width});
    Value* has_tail = ir_.CreateICmpSGT(range.end, whole_end);
    Value* end = ir_.CreateSelect(has_tail, whole_end, range.end);
    const Instruction* deciding = deciding_step(loop);
    const auto emit_vectors = [&](Value* from, Value* to, unsigned lanes) {
      lanes_.emit_for_until(from, to, lanes, [&](Value* counter) {
        emit_iteration(loop, counter, lanes, lanes);
        return deciding == nullptr ? nullptr : is_decided(*deciding);
      });
    };
    Value* begin = range.begin;
    if (const unsigned unrolled = unrolled_width_of(loop, lanes_.host); unrolled > width) {
      begin = ir_.CreateAdd(begin, ir_.CreateAnd(ir_.CreateSub(end, begin), -int64_t{unrolled}));
      emit_vectors(range.begin, begin, unrolled);
    }
    emit_vectors(begin, end, width);
    if (loop.extent.is_constant()) {
      if (const auto left_over = static_cast<unsigned>(loop.extent.value() % width); left_over > 0) {
        lanes_.emit_if(has_tail,
                       [&] { emit_iteration(loop, whole_end, padded_width(left_over), left_over); });
      }
    } else if (width > 1) {
      lanes_.emit_for(whole_end, range.end, 1, [&](Value* counter) { emit_iteration(loop, counter, 1, 1); });
    }
  }

  void emit_tiles(const Instruction& loop, Range range) {
    const auto emit_tile = [&](Range tile) {
      tile_ = tile;
      emit_body(loop.body);
      tile_ = {};
    };
    if (loop.extent.is_constant() && loop.extent.value() <= loop.tile_extent) return emit_tile(range);
    lanes_.emit_for(range.begin, range.end, loop.tile_extent, [&](Value* begin) {
      Value* full = ir_.CreateAdd(begin, ir_.getInt64(loop.tile_extent));
      emit_tile({begin, ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, full, range.end)});
    });
  }

  void emit_loop(const Instruction& loop) {
    std::vector<const Instruction*> started;
    start_accumulators(loop, 1, started);
    Range range{ir_.getInt64(0), size(loop.extent)};
    if (loop.is_chunked && kernel_.may_be_cut()) {
      range = {field(offsetof(KernelCall, begin), ir_.getInt64Ty()),
               field(offsetof(KernelCall, end), ir_.getInt64Ty())};
    }
    loop.tile_extent == 0 ? emit_iterations(loop, range) : emit_tiles(loop, range);
    for (const Instruction* step : started) finish_accumulator(*step);
  }

  Lanes lanes_;
  llvm::IRBuilder<>& ir_;
  const Kernel& kernel_;
  Variant variant_;
  Value* call_;
  Value* buffer_ids_;
  Value* chunk_ = nullptr;
  Value* scratch_ = nullptr;
  unsigned loop_width_ = 1;
  std::map<BufferId, Value*> bases_;
  std::map<BufferId, Value*> symbols_;
  std::map<Access, std::pair<Value*, Access>> undo_copies_;
  std::vector<Value*> counters_;
  /// A value that is the same in every lane may be a scalar.
  std::vector<Value*> values_;
  std::vector<DType> dtypes_;
  std::map<const Instruction*, std::unique_ptr<Accumulator>> accumulators_;
  std::map<const Instruction*, Register> counted_masks_;
  /// Null outside a loop that is cut into tiles.
  Range tile_;
};

}  // namespace

void emit_kernel(llvm::Module& module, const std::string& name, const Kernel& kernel, Variant variant,
                 const Host& host) {
  const Host target = (is_long_and_math_bound(kernel) ? host.at_full_width() : host)
                          .tuned(kernel.schedule.vector_bits / 8, kernel.schedule.unrolling);
  emit_function(module, name, llvm::Type::getVoidTy(module.getContext()), 2, target,
                [&](llvm::Function& function) { KernelEmitter(function, kernel, variant, target).emit(); });
}

}  // namespace jitscope::cpu
