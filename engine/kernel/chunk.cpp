#include "engine/kernel/chunk.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "engine/core/pairwise_sum.h"

namespace jitscope {
namespace {

constexpr int64_t largest_extent = int64_t{1} << 60;

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

bool reduces_top_loop(const Statement& statement) { return statement.reduced[0]; }

Size items_per_top_iteration(const Statement& statement) {
  return product({statement.extents.begin() + 1, statement.extents.end()});
}

/// Whether chunks of the top loop can be reduced apart, with the same result.
bool may_reduce_in_chunks(const Statement& reduction) {
  const FoldOrder& order = reduction.order;
  if (order.kind != FoldOrder::Kind::pairwise) return order.kind == FoldOrder::Kind::any;
  // A piece has room for the sum of each run that ends in it, so their number must be known.
  const bool is_one_line = order.line_items == product(reduction.extents);
  return reduction.first_register_loop() == 0 && (is_one_line || order.line_items.is_constant()) &&
         ((is_one_line && order.run_items == 0) || items_per_top_iteration(reduction).is_constant());
}

int64_t choose_column_extent(Nest& loop, const ScheduleOptions::Chunk& options) {
  if (loop.body.size() != 1 || !loop.body[0].is_loop() || !loop.body[0].extent.is_constant()) return 0;
  double ns_per_column = 0;
  for (const Statement* statement : statements_in(loop.body)) {
    if (statement->reduced[1]) return 0;
    ns_per_column +=
        statement->estimated_ns_per_item() *
        static_cast<double>(product({statement->extents.begin() + 2, statement->extents.end()}).guess());
  }
  const int64_t columns = loop.body[0].extent.value();
  const auto fitting =
      static_cast<int64_t>(static_cast<double>(columns) * ns_per_column / options.least_ns_per_row);
  if (fitting < 2) return 0;
  // A power of two of them shares out evenly between most numbers of threads.
  const auto chunks = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min(fitting, options.most_column_chunks))));
  const bool is_innermost = std::ranges::none_of(loop.body[0].body, &Nest::is_loop);
  const bool fills_starting_values_in_lanes = std::ranges::any_of(
      statements_in(loop.body),
      [](const Statement* each) { return each->reduced[0] && each->first_register_loop() == 2; });
  const int64_t alignment = is_innermost || fills_starting_values_in_lanes ? chunk_alignment : 1;
  return divide_up(divide_up(columns, chunks), alignment) * alignment;
}

/// An `any` or `all` of a mask in memory. It ends at its first answer, sooner than a second thread wakes.
bool only_searches_mask(const Nest& loop) {
  if (loop.body.size() != 1) return false;
  const std::optional<Statement>& only = loop.body[0].statement;
  return only && reduces_top_loop(*only) && only->result.dtype == DType::boolean;
}

int64_t choose_chunk_extent(Nest& loop, const ScheduleOptions::Chunk& options) {
  const int64_t whole = loop.extent.is_constant() ? loop.extent.value() : largest_extent;
  if (only_searches_mask(loop)) return whole;
  double items_per_iteration = 1;
  int64_t least = 1;
  double estimated_ns = 0;
  for (const Statement* statement : statements_in(loop.body)) {
    double items = 1;
    for (const Size& extent : std::span(statement->extents).subspan(1)) {
      items *= static_cast<double>(extent.guess());
    }
    items_per_iteration = std::max(items_per_iteration, items);
    estimated_ns += items * statement->estimated_ns_per_item();
    if (!reduces_top_loop(*statement)) continue;
    if (!may_reduce_in_chunks(*statement)) return whole;
    if (statement->first_register_loop() > 0) least = options.least_rows_per_partial;
  }
  int64_t extent =
      std::max(least, static_cast<int64_t>(std::min(options.items_per_chunk / items_per_iteration,
                                                    options.ns_per_chunk / estimated_ns)));
  if (const int64_t chunks = divide_up(whole, extent); chunks < options.many_chunks) {
    extent =
        std::max(least, divide_up(whole, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(chunks)))));
  }
  if (items_per_iteration == 1) extent = divide_up(extent, chunk_alignment) * chunk_alignment;
  return std::min(extent, whole);
}

/// The statement with only its first `kept` loops and those that are not reduced.
Statement without_reduced_loops(Statement statement, size_t kept) {
  for (size_t depth = statement.extents.size(); depth-- > kept;) {
    if (statement.reduced[depth]) statement.erase_loop(depth);
  }
  return statement;
}

/// Points the reduction at a new array of partial results, and returns the statement that combines them.
Statement divert_to_partials(Statement& statement, const Size& chunks, std::vector<Buffer>& buffers) {
  const Access whole = statement.result;
  Access& partial = statement.result;
  partial = {static_cast<BufferId>(buffers.size()), whole.dtype, 0, whole.strides, item_bytes(whole.dtype)};
  for (size_t depth = statement.extents.size(); depth-- > 0;) {
    if (statement.reduced[depth]) continue;
    partial.strides[depth] = partial.chunk_stride;
    partial.chunk_stride = partial.chunk_stride * statement.extents[depth];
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

/// The same for a pairwise sum, whose tree pays no heed to where the chunks end.
Statement divert_to_pieces(Statement& statement, const Size& chunks, int64_t chunk_extent,
                           std::vector<Buffer>& buffers) {
  const FoldOrder& order = statement.order;
  const Size row = items_per_top_iteration(statement);
  const int64_t items = row.is_constant() ? row.value() * chunk_extent : largest_extent;
  int64_t runs = 2 + (order.run_items == 0 ? 0 : items / order.run_items);
  if (order.line_items != product(statement.extents)) runs += items / order.line_items.value();
  const int64_t bytes = pairwise::piece_bytes(statement.result.dtype, items, runs);

  Statement combine = statement;
  statement.result = {static_cast<BufferId>(buffers.size()), statement.result.dtype, 0,
                      Sizes(statement.extents.size()), bytes};
  buffers.push_back({Storage::temporary, chunks * bytes});
  combine.order.kind = FoldOrder::Kind::pieces;
  combine.extents[0] = chunks;
  combine.operands = {{.access = statement.result}};
  Access& pieces = combine.operands[0].access;
  pieces.strides[0] = std::exchange(pieces.chunk_stride, 0);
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

}  // namespace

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

std::vector<Launch> cut_into_chunks(Nest loop, std::vector<Buffer>& buffers,
                                    const ScheduleOptions::Chunk& options) {
  const int64_t chunk_extent = choose_chunk_extent(loop, options);
  std::optional<BufferId> chunk_count;
  const auto chunks = [&]() -> Size {
    if (loop.extent.is_constant()) return divide_up(loop.extent.value(), chunk_extent);
    if (!chunk_count) {
      chunk_count = static_cast<BufferId>(buffers.size());
      buffers.push_back({Storage::lasting, item_bytes(DType::int64)});
    }
    return Size::symbol(*chunk_count);
  };
  const bool is_whole = loop.extent == chunk_extent || chunk_extent == largest_extent;
  std::vector<Nest> combining;
  bool is_in_turn = false;
  for (Statement* statement : statements_in(loop.body)) {
    if (!reduces_top_loop(*statement)) continue;
    is_in_turn = is_in_turn || !may_reduce_in_chunks(*statement);
    if (is_whole) continue;
    combining.push_back(Nest::around(statement->order.kind == FoldOrder::Kind::pairwise
                                         ? divert_to_pieces(*statement, chunks(), chunk_extent, buffers)
                                         : divert_to_partials(*statement, chunks(), buffers),
                                     0));
  }
  const int64_t column_extent = is_in_turn ? choose_column_extent(loop, options) : 0;
  std::vector<Launch> launches{
      {with_starting_values({std::move(loop)}, 0), chunk_extent, chunk_count, column_extent}};
  if (!combining.empty()) launches.push_back({with_starting_values(std::move(combining), 0), 0});
  return launches;
}

}  // namespace jitscope
