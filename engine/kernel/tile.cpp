#include "engine/kernel/tile.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/memory_pool.h"
#include "engine/kernel/chunk.h"

namespace jitscope {
namespace {

using Kind = Instruction::Kind;
using Body = std::vector<Instruction>;

/// NumPy's vector loops take operands that touch for overlapping ones, and switch algorithm.
constexpr int64_t gap_bytes = MemoryPool::alignment;

bool is_call(const Instruction& step) {
  return step.kind == Kind::map && step.primitive == Primitive::library && step.function.runs_loop();
}

bool has_result(const Instruction& step) { return step.kind != Kind::store && step.kind != Kind::accumulate; }

/// A body stores only after its last load, so any pass may load again.
bool may_repeat(const Instruction& step) {
  return step.kind != Kind::map && has_result(step) && step.operands.empty();
}

class Tiling {
 public:
  Tiling(Instruction& loop, size_t depth, BufferId& next_buffer)
      : loop_(loop), steps_(std::exchange(loop.body, {})), depth_(depth), next_buffer_(next_buffer) {
    for (const Instruction& step : steps_) {
      if (has_result(step)) makers_[step.result] = &step;
    }
    assign_passes();
  }

  void run(Kernel& kernel, const ScheduleOptions::Tile& options) {
    std::vector<Pass> passes(last_pass_ + 1);
    // They wait for the end of the last pass, since one may overwrite what the next has yet to load.
    Body stores;
    for (const Instruction& step : steps_) {
      if (may_repeat(step)) continue;
      Pass& pass = passes[pass_of_.at(&step)];
      if (is_call(step)) {
        pass.calls.push_back(as_call(step, passes));
        continue;
      }
      for (const Register operand : step.operands) make_available(operand, pass, passes);
      (has_result(step) ? pass.body : stores).push_back(step);
      if (has_result(step)) pass.available.insert(step.result);
    }
    std::ranges::move(stores, std::back_inserter(passes.back().body));
    for (Pass& pass : passes) {
      if (!pass.body.empty()) {
        loop_.body.push_back({.kind = Kind::loop, .extent = loop_.extent, .body = std::move(pass.body)});
      }
      std::ranges::move(pass.calls, std::back_inserter(loop_.body));
    }
    place_tiles(kernel, options);
  }

 private:
  struct Pass {
    Body body;
    std::set<Register> available;
    /// They run after the body.
    Body calls;
  };

  /// Calls go as early as they can, which makes the passes few. All else goes as late, so that little waits.
  void assign_passes() {
    std::map<Register, size_t> ready_in;
    for (const Instruction& step : steps_) {
      size_t earliest = 0;
      for (const Register operand : step.operands) earliest = std::max(earliest, ready_in.at(operand));
      if (is_call(step)) pass_of_[&step] = earliest++;
      if (has_result(step)) ready_in[step.result] = earliest;
      last_pass_ = std::max(last_pass_, earliest);
    }
    for (size_t position = steps_.size(); position-- > 0;) {
      const size_t own = pass_of_.try_emplace(&steps_[position], last_pass_).first->second;
      for (const Register operand : steps_[position].operands) {
        size_t& latest = pass_of_.try_emplace(makers_.at(operand), own).first->second;
        latest = std::min(latest, own);
      }
    }
  }

  Access new_tile(DType dtype) {
    Access tile{.buffer = next_buffer_++, .dtype = dtype, .strides = Sizes(depth_ + 1)};
    tile.strides.back() = item_bytes(dtype);
    tiles_[tile.buffer] = item_bytes(dtype);
    return tile;
  }

  /// Has the value stored by the pass that computes it, unless it is there already.
  const Access& tile_of(Register value, std::vector<Pass>& passes) {
    if (const auto known = waiting_.find(value); known != waiting_.end()) return known->second;
    const Instruction& maker = *makers_.at(value);
    Pass& pass = passes[pass_of_.at(&maker)];
    make_available(value, pass, passes);
    const Access& tile = waiting_[value] = new_tile(maker.dtype);
    pass.body.push_back({.kind = Kind::store, .dtype = maker.dtype, .operands = {value}, .access = tile});
    return tile;
  }

  void make_available(Register value, Pass& pass, std::vector<Pass>& passes) {
    if (!pass.available.insert(value).second) return;
    const Instruction& maker = *makers_.at(value);
    if (may_repeat(maker)) {
      pass.body.push_back(maker);
    } else {
      Access tile = tile_of(value, passes);
      pass.body.push_back(
          {.kind = Kind::load, .dtype = maker.dtype, .result = value, .access = std::move(tile)});
    }
  }

  Instruction as_call(Instruction step, std::vector<Pass>& passes) {
    step.kind = Kind::call;
    for (const Register operand : std::exchange(step.operands, {})) {
      const Instruction& maker = *makers_.at(operand);
      const int64_t stride = step.function.is_lone(step.sources.size()) ? 0 : item_bytes(maker.dtype);
      const bool is_in_place =
          maker.kind == Kind::load && may_repeat(maker) && maker.access.strides.back() == stride;
      step.sources.push_back(is_in_place ? maker.access : tile_of(operand, passes));
    }
    for (uint8_t output = 0; output < step.function.outputs; ++output) {
      const bool is_kept = output == step.function.kept_output;
      step.sources.push_back(new_tile(is_kept ? step.dtype : DType::complex128));
      if (is_kept) waiting_[step.result] = step.sources.back();
    }
    return step;
  }

  void place_tiles(Kernel& kernel, const ScheduleOptions::Tile& options) {
    int64_t bytes_each = 0;
    for (const auto& [buffer, bytes] : tiles_) bytes_each += bytes;
    loop_.tile_extent = std::clamp(options.bytes_for_all_tiles / bytes_each & -chunk_alignment,
                                   chunk_alignment, options.longest_tile);
    const int64_t items =
        loop_.extent.is_constant() ? std::min(loop_.extent.value(), loop_.tile_extent) : loop_.tile_extent;
    for (const auto& [buffer, bytes] : tiles_) {
      kernel.tiles[buffer] = bytes;
      kernel.scratch_offsets[buffer] = kernel.scratch_bytes + gap_bytes;
      kernel.scratch_bytes +=
          gap_bytes + static_cast<int64_t>(round_up(items * bytes, MemoryPool::alignment));
    }
    kernel.scratch_bytes += gap_bytes;
  }

  Instruction& loop_;
  Body steps_;
  size_t depth_;
  BufferId& next_buffer_;
  std::map<Register, const Instruction*> makers_;
  std::map<const Instruction*, size_t> pass_of_;
  size_t last_pass_ = 0;
  std::map<Register, Access> waiting_;
  std::map<BufferId, int64_t> tiles_;
};

void cut_loops_of(Body& body, size_t depth, Kernel& kernel, BufferId& next_buffer,
                  const ScheduleOptions::Tile& options) {
  for (Instruction& loop : body) {
    if (std::ranges::count(loop.body, Kind::loop, &Instruction::kind) > 0) {
      cut_loops_of(loop.body, depth + 1, kernel, next_buffer, options);
    } else if (!loop.is_in_order && std::ranges::any_of(loop.body, is_call)) {
      Tiling(loop, depth, next_buffer).run(kernel, options);
    }
  }
}

}  // namespace

void cut_into_tiles(Kernel& kernel, BufferId first_unused, const ScheduleOptions::Tile& options) {
  cut_loops_of(kernel.body, 0, kernel, first_unused, options);
}

}  // namespace jitscope
