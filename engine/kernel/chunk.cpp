#include "engine/kernel/chunk.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace jitscope {
namespace {

constexpr int64_t items_per_chunk = 16'384;
/// Slow math is worth sharing out in smaller pieces.
constexpr double ns_per_chunk = 30'000;
/// Below this, writing and combining a chunk's partial array would rival computing it.
constexpr int64_t least_rows_per_partial = 64;

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

bool reduces_top_loop(const Statement& statement) { return statement.reduced[0]; }

int64_t choose_chunk_extent(Nest& loop) {
  int64_t items_per_iteration = 1;
  int64_t least = 1;
  double estimated_ns = 0;
  for (const Statement* statement : statements_in(loop.body)) {
    const Extents& extents = statement->extents;
    items_per_iteration = std::max(items_per_iteration, std::accumulate(extents.begin() + 1, extents.end(),
                                                                        int64_t{1}, std::multiplies{}));
    estimated_ns += statement->estimated_ns();
    if (!reduces_top_loop(*statement)) continue;
    if (!may_reorder(statement->reduction, statement->result.dtype)) return loop.extent;
    if (statement->first_register_loop() > 0) least = least_rows_per_partial;
  }
  const auto by_time = static_cast<int64_t>(ns_per_chunk / estimated_ns * static_cast<double>(loop.extent));
  int64_t extent = std::max(least, std::min(items_per_chunk / items_per_iteration, by_time));
  if (items_per_iteration == 1) extent = divide_up(extent, chunk_alignment) * chunk_alignment;
  return std::min(extent, loop.extent);
}

/// The statement with only its first `kept` loops and those that are not reduced.
Statement without_reduced_loops(Statement statement, size_t kept) {
  for (size_t depth = statement.extents.size(); depth-- > kept;) {
    if (statement.reduced[depth]) statement.erase_loop(depth);
  }
  return statement;
}

/// Points the reduction at a new array of partial results, and returns the statement that combines them.
Statement divert_to_partials(Statement& statement, int64_t chunks, std::vector<Buffer>& buffers) {
  const Access whole = statement.result;
  Access& partial = statement.result;
  partial = {static_cast<BufferId>(buffers.size()), whole.dtype, 0, whole.strides, item_bytes(whole.dtype)};
  for (size_t depth = statement.extents.size(); depth-- > 0;) {
    if (statement.reduced[depth]) continue;
    partial.strides[depth] = partial.chunk_stride;
    partial.chunk_stride *= statement.extents[depth];
  }
  buffers.push_back({Storage::temporary, partial.chunk_stride * chunks});

  Statement combine = statement;
  combine.extents[0] = chunks;
  combine.result = whole;
  combine.operands = {{.access = partial}};
  Access& partials = combine.operands[0].access;
  partials.strides[0] = std::exchange(partials.chunk_stride, 0);
  return without_reduced_loops(std::move(combine), 1);
}

Nest starting_values(const Statement& reduction, size_t depth) {
  Statement fill = without_reduced_loops(reduction, depth);
  fill.kind = Statement::Kind::map;
  fill.can_warn = false;
  fill.operands = {
      Operand::of(identity_of(reduction.reduction, reduction.result.dtype), fill.extents.size())};
  return Nest::around(std::move(fill), depth);
}

std::vector<Nest> with_starting_values(std::vector<Nest> nests, size_t depth) {
  std::vector<Nest> result;
  for (Nest& nest : nests) {
    for (const Statement* statement : statements_in(nest.body)) {
      if (statement->first_reduced_loop() == depth && statement->first_register_loop() > depth) {
        result.push_back(starting_values(*statement, depth));
      }
    }
    nest.body = with_starting_values(std::move(nest.body), depth + 1);
    result.push_back(std::move(nest));
  }
  return result;
}

}  // namespace

std::vector<Launch> cut_into_chunks(Nest loop, std::vector<Buffer>& buffers) {
  const int64_t chunk_extent = choose_chunk_extent(loop);
  const int64_t chunks = divide_up(loop.extent, chunk_extent);
  std::vector<Nest> combining;
  for (Statement* statement : statements_in(loop.body)) {
    if (chunks > 1 && reduces_top_loop(*statement)) {
      combining.push_back(Nest::around(divert_to_partials(*statement, chunks, buffers), 0));
    }
  }
  std::vector<Launch> launches{{with_starting_values({std::move(loop)}, 0), chunk_extent}};
  if (!combining.empty()) launches.push_back({with_starting_values(std::move(combining), 0), 0});
  return launches;
}

}  // namespace jitscope
