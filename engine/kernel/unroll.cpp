#include "engine/kernel/unroll.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/kernel/pack.h"

namespace jitscope {
namespace {

bool is_short_loop(const Nest& nest) {
  return nest.extent.is_constant() && nest.extent.value() <= longest_short_loop &&
         std::ranges::none_of(nest.body, &Nest::is_loop);
}

/// Registers stand in for memory only where two accesses are the same item, or do not overlap.
bool stays_on_whole_items(const Access& access) {
  const auto is_whole = [&](const Size& bytes) {
    return bytes.constant_term() % item_bytes(access.dtype) == 0;
  };
  return is_whole(access.offset) && std::ranges::all_of(access.strides, is_whole);
}

/// Whether folding each short loop by itself, and then the results in turn, keeps the reduction's order.
bool may_fold_apart(const Statement& reduction, size_t depth) {
  const bool folds_short_loop = reduction.extents.size() > depth + 1 && reduction.reduced.back();
  if (!folds_short_loop || reduction.order.kind == FoldOrder::Kind::any) return true;
  return reduction.order.kind == FoldOrder::Kind::pairwise &&
         reduction.order.line_items == reduction.extents.back();
}

bool may_unroll(const Statement& statement, size_t depth) {
  const DType dtype = statement.result.dtype;
  // NumPy folds halves in a wider type, and complex numbers in another order.
  if (statement.kind == Statement::Kind::reduce &&
      (!may_fold_apart(statement, depth) || dtype == DType::float16 || is_complex(dtype))) {
    return false;
  }
  return std::ranges::all_of(statement.memory_accesses(), [&](const Access* access) {
    return access->strides[depth].is_constant() && stays_on_whole_items(*access);
  });
}

double cost_of_op(const Statement& statement, const ScheduleOptions& options) {
  if (statement.kind != Statement::Kind::map) return 1;
  if (statement.primitive == Primitive::library) return options.unroll.cost_of_library_call;
  const bool is_slow = statement.primitive == Primitive::divide || statement.primitive == Primitive::sqrt;
  return is_slow ? options.unroll.cost_of_root_or_quotient : 1;
}

/// Compares one iteration of the loop at `depth` as it is with its share of a vector of iterations.
bool pays_to_unroll(const std::vector<Statement*>& statements, size_t depth, const ScheduleOptions& options) {
  std::set<BufferId> written;
  for (const Statement* statement : statements) written.insert(statement->result.buffer);
  double rolled = 0;
  double unrolled = 0;
  int64_t unrolled_statements = 0;
  std::set<Access> strided;
  for (const Statement* statement : statements) {
    const bool is_inner = statement->extents.size() > depth + 1;
    const int64_t copies = is_inner ? statement->extents.back().value() : 1;
    unrolled_statements += copies;
    rolled += cost_of_op(*statement, options);
    if (is_inner && statement->reduced.back()) {
      rolled += options.unroll.cost_of_folding_lanes;
    } else if (is_inner && statement->reduced[depth]) {
      rolled += options.unroll.cost_of_folding_in_memory;
    }
    unrolled += static_cast<double>(copies) * cost_of_op(*statement, options) / options.unroll.assumed_lanes;
    for (const Access* access : statement->memory_accesses()) {
      const bool will_be_packed =
          !written.contains(access->buffer) && is_reread(*access, statement->extents, depth, options.pack);
      if (is_strided(*access, depth) && !will_be_packed && strided.insert(*access).second) {
        unrolled += static_cast<double>(copies) * options.unroll.cost_of_strided_item;
      }
    }
  }
  return unrolled_statements <= options.unroll.most_unrolled_statements && unrolled < rolled;
}

/// One iteration of the statement's innermost loop.
Statement at_iteration(Statement statement, int64_t iteration) {
  const auto advance = [&](Access& access) {
    access.offset = access.offset + access.strides.back() * iteration;
  };
  advance(statement.result);
  for (Operand& operand : statement.operands) advance(operand.access);
  statement.erase_loop(statement.extents.size() - 1);
  return statement;
}

void append(Statement statement, std::vector<Nest>& body) {
  body.push_back({.statement = std::move(statement)});
}

/// The items of a reduction over a short loop wait in scratch, which becomes registers.
class ShortFold {
 public:
  ShortFold(const Statement& reduction, std::vector<Buffer>& buffers)
      : first_(at_iteration(reduction, 0)),
        count_(reduction.extents.back().value()),
        scratch_(static_cast<BufferId>(buffers.size())) {
    buffers.push_back({Storage::scratch, count_ * item_bytes(first_.result.dtype)});
  }

  void take(int64_t iteration, Operand item, std::vector<Nest>& body) const {
    append(map_into(iteration, Primitive::copy, {std::move(item)}), body);
    if (iteration + 1 == count_) finish(body);
  }

 private:
  [[nodiscard]] Operand slot(int64_t index) const {
    const DType dtype = first_.result.dtype;
    return {.access = {scratch_, dtype, index * item_bytes(dtype), Sizes(first_.extents.size())}};
  }

  [[nodiscard]] Statement map_into(int64_t index, Primitive primitive, std::vector<Operand> operands) const {
    return {.extents = first_.extents,
            .reduced = std::vector<bool>(first_.extents.size()),
            .primitive = primitive,
            .operands = std::move(operands),
            .result = slot(index).access,
            .site = first_.site,
            .can_warn = first_.can_warn && primitive != Primitive::copy,
            .origin = first_.origin};
  }

  /// In NumPy's order: eight items in pairs, and fewer from left to right.
  void finish(std::vector<Nest>& body) const {
    const auto fold = [&](int64_t into, int64_t from) {
      append(map_into(into, combiner_of(first_.reduction, first_.result.dtype), {slot(into), slot(from)}),
             body);
    };
    if (count_ == longest_short_loop) {
      for (int64_t gap = 1; gap < count_; gap *= 2) {
        for (int64_t into = 0; into < count_; into += 2 * gap) fold(into, into + gap);
      }
    } else {
      for (int64_t from = 1; from < count_; ++from) fold(0, from);
    }
    Statement over_other_loops = first_;
    over_other_loops.operands = {slot(0)};
    if (first_.order.kind == FoldOrder::Kind::pairwise) {
      over_other_loops.order = {FoldOrder::Kind::sequential};
    }
    append(std::move(over_other_loops), body);
  }

  Statement first_;
  int64_t count_;
  BufferId scratch_;
};

void append_unrolled(Nest& loop, std::vector<Buffer>& buffers, std::vector<Nest>& body) {
  const std::vector<Statement*> statements = statements_in(loop.body);
  std::map<const Statement*, ShortFold> folds;
  for (int64_t iteration = 0; iteration < loop.extent.value(); ++iteration) {
    for (const Statement* statement : statements) {
      Statement once = at_iteration(*statement, iteration);
      if (statement->reduced.back()) {
        const ShortFold& fold = folds.try_emplace(statement, *statement, buffers).first->second;
        fold.take(iteration, std::move(once.operands[0]), body);
      } else {
        append(std::move(once), body);
      }
    }
  }
}

bool should_unroll_within(Nest& loop, size_t depth, const ScheduleOptions& options) {
  const auto is_flat_or_short = [](const Nest& nest) { return !nest.is_loop() || is_short_loop(nest); };
  if (loop.extent.guess() < options.unroll.shortest_outer_loop ||
      std::ranges::none_of(loop.body, &Nest::is_loop) || !std::ranges::all_of(loop.body, is_flat_or_short)) {
    return false;
  }
  const std::vector<Statement*> statements = statements_in(loop.body);
  return std::ranges::all_of(statements, [&](const Statement* each) { return may_unroll(*each, depth); }) &&
         pays_to_unroll(statements, depth, options);
}

}  // namespace

void unroll_short_loops(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                        const ScheduleOptions& options, size_t depth) {
  for (Nest& loop : nests) {
    if (!should_unroll_within(loop, depth, options)) {
      unroll_short_loops(loop.body, buffers, options, depth + 1);
      continue;
    }
    for (Nest& nest : std::exchange(loop.body, {})) {
      if (nest.is_loop()) {
        append_unrolled(nest, buffers, loop.body);
      } else {
        loop.body.push_back(std::move(nest));
      }
    }
  }
}

}  // namespace jitscope
