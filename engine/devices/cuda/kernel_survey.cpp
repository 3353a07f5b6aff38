#include "engine/devices/cuda/kernel_survey.h"

#include <algorithm>

#include "engine/devices/cuda/grid.h"

namespace jitscope::cuda {
namespace {

using Kind = Instruction::Kind;

bool moves_an_item(const Instruction& step) {
  return (step.kind == Kind::load || step.kind == Kind::store) && !step.access.is_indirect;
}

}  // namespace

bool is_contiguous(const Instruction& step, size_t depth) {
  return moves_an_item(step) && step.access.strides[depth] == item_bytes(step.access.dtype);
}

bool is_innermost(const Instruction& loop) {
  return std::ranges::none_of(loop.body, [](const Instruction& step) { return step.kind == Kind::loop; });
}

bool is_scan(const Instruction& loop) {
  return loop.is_in_order && loop.spread != Spread::teams && is_innermost(loop);
}

int64_t width_of(const Instruction& loop, size_t depth) {
  constexpr int64_t most_items_in_a_word = 8;
  // In a shorter loop, too many words would be partial or unaligned.
  constexpr int64_t least_words = 8;
  if (loop.spread == Spread::serial || !is_innermost(loop) || is_scan(loop)) return 1;
  int64_t widest = 0;
  for (const Instruction& step : loop.body) {
    if (is_contiguous(step, depth)) widest = std::max(widest, item_bytes(step.access.dtype));
  }
  const int64_t width = widest == 0 ? 1 : std::min(widest_word_bytes / widest, most_items_in_a_word);
  return loop.extent.guess() >= least_words * width || loop.extent.guess() % width == 0 ? width : 1;
}

int64_t steps_at_once(const Instruction& loop, int64_t width) {
  // Longer code hides the wait by itself, and takes long to compile.
  constexpr int64_t most_instructions = 400;
  constexpr int64_t instructions_of_math = 12;
  constexpr int64_t most_words = 4;
  constexpr int64_t most_items = 8;
  if (!is_innermost(loop)) return 1;
  int64_t instructions = 1;
  for (const Instruction& step : loop.body) {
    instructions += step.kind == Kind::map && step.primitive == Primitive::library ? instructions_of_math : 1;
  }
  return std::clamp<int64_t>(most_instructions / (instructions * width), 1,
                             width > 1 ? most_words : most_items);
}

std::vector<int64_t> tiles_of(const std::vector<const Instruction*>& outer) {
  constexpr int64_t least_row = 16;
  constexpr int64_t steps_along = 8;
  std::vector<int64_t> tiles(outer.size(), 1);
  if (outer.size() < 2 || !is_innermost(*outer.back()) || outer.back()->extent.guess() < least_row) {
    return tiles;
  }
  for (const Instruction& step : outer.back()->body) {
    if (!moves_an_item(step) ||
        step.access.strides.back().magnitude() <= static_cast<double>(item_bytes(step.access.dtype))) {
      continue;
    }
    for (size_t depth = 0; depth + 1 < outer.size(); ++depth) {
      if (!is_contiguous(step, depth)) continue;
      // A block then uses the whole of each line that it asks for, in either direction.
      tiles[depth] = std::min(outer[depth]->extent.guess(), most_threads_in_a_block / steps_along);
      tiles.back() = steps_along;
      return tiles;
    }
  }
  return tiles;
}

void LaneSurvey::add(const std::vector<Instruction>& body, size_t depth, const Instruction* lanes,
                     size_t lanes_depth) {
  for (const Instruction& step : body) {
    if (step.kind == Kind::loop) {
      const bool starts_lanes = step.spread == Spread::lanes;
      if (starts_lanes) loops.emplace_back(&step, depth);
      if (step.is_chunked && !starts_lanes) are_teams_in_step = false;
      add(step.body, depth + 1, starts_lanes ? &step : lanes, starts_lanes ? depth : lanes_depth);
    }
    if (step.kind != Kind::load && step.kind != Kind::store && step.kind != Kind::accumulate) continue;
    const bool is_combined = step.kind == Kind::accumulate && step.first_loop <= lanes_depth;
    const Instruction* user = is_combined ? nullptr : lanes;
    users_[step.access.buffer].insert(user);
    if (step.kind != Kind::load && user != nullptr) written_by_lanes_.insert(step.access.buffer);
  }
}

}  // namespace jitscope::cuda
