#include "engine/kernel/distribute.h"

#include <algorithm>
#include <utility>

#include "engine/kernel/unroll.h"

namespace jitscope {
namespace {

/// A team takes one iteration of the `outer` loops, and has lanes for only one of the loops in `body`.
bool has_too_few_teams(const Extents& outer, std::vector<Nest>& body,
                       const ScheduleOptions::Spread& options) {
  const Size teams = product(outer);
  int64_t lane_items = 1;
  int64_t most_items = 0;
  bool has_unknown_items = false;
  for (const Statement* statement : statements_in(body)) {
    const Extents inner(statement->extents.begin() + std::ssize(outer), statement->extents.end());
    for (const Size& extent : inner) {
      lane_items = std::max(lane_items, extent.is_constant() ? extent.value() : options.items_of_a_block);
    }
    const Size items = product(inner);
    has_unknown_items = has_unknown_items || !items.is_constant();
    most_items = std::max(most_items, items.guess());
  }
  if (!teams.is_constant()) return most_items >= options.items_to_fill_device / 8;
  return (has_unknown_items || most_items >= 4 * options.items_of_a_block) &&
         teams.value() < options.items_to_fill_device / 2 / std::min(lane_items, options.items_of_a_block);
}

/// Only the numbers that belong to each row keep it from giving each column a thread.
bool is_reduction_down_columns(size_t depth, std::vector<Nest>& body) {
  if (std::ranges::count_if(body, &Nest::is_loop) != 1) return false;
  Nest& columns = *std::ranges::find_if(body, &Nest::is_loop);
  return columns.extent.guess() > longest_short_loop &&
         std::ranges::any_of(statements_in(columns.body), [&](const Statement* each) {
           return each->first_reduced_loop() < depth && !each->reduced.back();
         });
}

void append_distributed(Nest nest, std::vector<Nest>& nests, const ScheduleOptions::Spread& options) {
  const std::vector<Nest*> loops = nest.outer_loops();
  Extents outer;
  for (const Nest* loop : loops) outer.push_back(loop->extent);
  std::vector<Nest>& body = loops.empty() ? nest.body : loops.back()->body;
  if (std::ranges::none_of(body, &Nest::is_loop) ||
      !(has_too_few_teams(outer, body, options) || is_reduction_down_columns(outer.size(), body))) {
    return nests.push_back(std::move(nest));
  }
  for (auto first = body.begin(); first != body.end();) {
    const auto end =
        first->is_loop() ? first + 1 : std::find_if(first, body.end(), std::mem_fn(&Nest::is_loop));
    append_distributed(Nest::of_loops(outer, {std::move_iterator(first), std::move_iterator(end)}), nests,
                       options);
    first = end;
  }
}

}  // namespace

void distribute_loops(std::vector<Nest>& nests, const ScheduleOptions::Spread& options) {
  for (Nest& nest : std::exchange(nests, {})) append_distributed(std::move(nest), nests, options);
}

}  // namespace jitscope
