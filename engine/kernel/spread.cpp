#include "engine/kernel/spread.h"

#include <algorithm>
#include <utility>

#include "engine/kernel/host_sizes.h"
#include "engine/kernel/pipeline.h"

namespace jitscope {
namespace {

bool is_reduced(Nest& loop, size_t depth) {
  return std::ranges::any_of(statements_in(loop.body),
                             [&](const Statement* each) { return each->reduced[depth]; });
}

/// Lanes can combine what each has gathered in a register, but cannot share a result in memory.
bool fits_lanes(Nest& loop, size_t depth) {
  return std::ranges::all_of(statements_in(loop.body), [&](const Statement* each) {
    return !each->reduced[depth] ||
           (depth >= each->first_register_loop() && may_reorder(each->reduction, each->result.dtype));
  });
}

bool has_loop_for_lanes(std::vector<Nest>& nests, size_t depth, const ScheduleOptions& options) {
  return std::ranges::any_of(nests, [&](Nest& nest) {
    return nest.is_loop() &&
           ((nest.extent.guess() >= options.spread.enough_for_lanes && fits_lanes(nest, depth)) ||
            has_loop_for_lanes(nest.body, depth + 1, options));
  });
}

void choose_lanes(std::vector<Nest>& nests, size_t depth, const ScheduleOptions& options) {
  for (Nest& nest : nests) {
    if (!nest.is_loop()) continue;
    if (fits_lanes(nest, depth) && !has_loop_for_lanes(nest.body, depth + 1, options)) {
      nest.spread = Spread::lanes;
    } else {
      choose_lanes(nest.body, depth + 1, options);
    }
  }
}

/// Gives teams the outer loops up to the first that is reduced, and returns their extents.
Extents choose_teams(Nest& nest) {
  Extents teams;
  for (Nest* loop : nest.outer_loops()) {
    if (is_reduced(*loop, teams.size())) break;
    loop->spread = Spread::teams;
    teams.push_back(loop->extent);
  }
  return teams;
}

bool is_at_most(const Size& size, int64_t limit) { return size.is_constant() && size.value() <= limit; }

Launch launch_of_scan(const Statement& scan, const ScheduleOptions& options) {
  const size_t scanned = scanned_loop(scan);
  const bool has_steps = scanned < scan.extents.size();
  Statement sorted = has_steps ? with_loop_last(scan, scanned) : scan;
  const size_t rows = sorted.extents.size() - (has_steps ? 1 : 0);
  Launch launch{{Nest::around(sorted, 0)}};
  const std::vector<Nest*> loops = launch.nests[0].outer_loops();
  for (size_t depth = 0; depth < rows; ++depth) loops[depth]->spread = Spread::teams;
  if (!has_steps || is_at_most(sorted.extents.back(), options.spread.enough_for_lanes / 2)) return launch;
  // Neighbouring threads should read neighbouring items.
  const Sizes& strides = sorted.operands[1].access.strides;
  if (rows == 0 || strides.back().magnitude() < strides[rows - 1].magnitude() ||
      is_at_most(sorted.extents[rows - 1], 4)) {
    loops.back()->spread = Spread::lanes;
  }
  return launch;
}

/// Those of its statements that combine iterations.
std::vector<Statement*> reductions_in(Nest& loop) {
  std::vector<Statement*> found = statements_in(loop.body);
  std::erase_if(found,
                [](const Statement* each) { return each->first_reduced_loop() == each->extents.size(); });
  return found;
}

class Spreader {
 public:
  Spreader(std::vector<Buffer>& buffers, const ScheduleOptions& options)
      : buffers_(buffers), options_(options), limits_(options.spread) {}

  /// `rounds` is how often its results may still be shared out and combined.
  void add(Nest nest, int rounds) {
    const std::vector<Statement*> reductions = reductions_in(nest);
    const bool are_alike = !reductions.empty() && std::ranges::all_of(reductions, [&](const Statement* each) {
      return each->reduced == reductions[0]->reduced;
    });
    if (are_alike && std::ranges::none_of(nest.outer_loops().back()->body, &Nest::is_loop)) {
      add_in_any_loop_order(std::move(nest), rounds);
    } else {
      add_as_nested(std::move(nest), rounds);
    }
  }

  SpreadLoop result;

 private:
  [[nodiscard]] bool may_share(const Statement& reduction) const {
    return may_reorder(reduction.reduction, reduction.result.dtype) &&
           buffers_[reduction.result.buffer].storage != Storage::scratch;
  }

  /// As many as bring the `teams` up to those `wanted`, as long as each has `least` of the `extent`.
  Size count_slices(const Statement& cause, const Size& teams, int64_t wanted, const Size& extent,
                    int64_t least) {
    HostSizes sizes(cause, buffers_, result.sizes);
    const Size useful = sizes.smaller(sizes.quotient(wanted, sizes.larger(teams, 1)), limits_.most_slices);
    return useful.is_constant() && useful.value() <= 1
               ? 1
               : sizes.larger(sizes.smaller(useful, sizes.quotient(extent, least)), 1);
  }

  /// Points the reduction at a new array, with a result for each slice and each iteration of the loops that
  /// are no longer `folded`. Returns the statement that combines those.
  Statement divert(Statement& reduction, const std::vector<bool>& folded, const Size& slices) {
    Statement combine = reduction;
    Access& partial = reduction.result;
    partial = {static_cast<BufferId>(buffers_.size()), partial.dtype, 0, Sizes(folded.size()),
               item_bytes(partial.dtype)};
    for (size_t loop = folded.size(); loop-- > 0;) {
      if (folded[loop]) continue;
      partial.strides[loop] = partial.chunk_stride;
      partial.chunk_stride = partial.chunk_stride * reduction.extents[loop];
    }
    buffers_.push_back({Storage::temporary, partial.chunk_stride * slices});
    combine.operands = {{.access = partial}};
    for (size_t loop = folded.size(); loop-- > 0;) {
      if (folded[loop]) combine.erase_loop(loop);
    }
    reduction.reduced = folded;
    Access& partials = combine.operands[0].access;
    const Size slice_stride = std::exchange(partials.chunk_stride, 0);
    if (slices == 1) {
      partial.chunk_stride = 0;
      return combine;
    }
    combine.extents.insert(combine.extents.begin(), slices);
    combine.reduced.insert(combine.reduced.begin(), true);
    combine.result.strides.insert(combine.result.strides.begin(), 0);
    partials.strides.insert(partials.strides.begin(), slice_stride);
    return combine;
  }

  void add_launch(Launch launch, std::vector<Statement> combining, int rounds) {
    result.launches.push_back(std::move(launch));
    for (Nest& nest : nests_of(std::move(combining), buffers_, {}, combining_options())) {
      add(std::move(nest), rounds);
    }
  }

  /// A pass that looked at the combining alone would take its arrays for ones that nothing else uses.
  [[nodiscard]] ScheduleOptions combining_options() const {
    ScheduleOptions options = options_;
    options.nest_passes = {NestPass::distribute, NestPass::coalesce};
    return options;
  }

  /// The innermost loop if lanes can run along it, and otherwise the longest that is reduced.
  [[nodiscard]] size_t main_reduced_loop(const Statement& reduction) const {
    size_t best = reduction.first_reduced_loop();
    for (size_t loop = best; loop < reduction.extents.size(); ++loop) {
      const int64_t extent = reduction.extents[loop].guess();
      const bool suits_lanes = loop + 1 == reduction.extents.size() && extent >= limits_.enough_for_lanes;
      if (reduction.reduced[loop] && (suits_lanes || extent > reduction.extents[best].guess())) best = loop;
    }
    return best;
  }

  /// All statements are in the innermost loop, and reduce over the same ones. So the reduced loops can move
  /// inward, and each result stays in a register.
  void add_in_any_loop_order(Nest nest, int rounds) {
    const std::vector<Statement*> reductions = reductions_in(nest);
    const Statement first = *reductions[0];
    const size_t loops = first.extents.size();
    const size_t main = main_reduced_loop(first);
    const Size& length = first.extents[main];
    Size results = 1;
    Size items = 1;
    for (size_t loop = 0; loop < loops; ++loop) {
      Size& count = first.reduced[loop] ? items : results;
      count = count * first.extents[loop];
    }
    // Lanes that run down a column waste most of what they read, which matters little within a cache.
    const bool has_lanes =
        main + 1 == loops || (length.guess() >= 2 * limits_.enough_for_lanes &&
                              (rounds == 0 || is_at_most(results * items, limits_.few_items)));
    const int64_t items_at_once = has_lanes ? limits_.items_of_a_block : limits_.items_of_a_thread;
    const bool has_enough_teams =
        results.is_constant() && results.value() >= limits_.items_to_fill_device /
                                                        std::clamp<int64_t>(length.guess(), 1, items_at_once);

    Launch launch;
    std::vector<Statement> combining;
    std::vector<bool> folded = first.reduced;
    if (rounds > 0 && !has_enough_teams && !is_at_most(items, 4 * items_at_once) &&
        std::ranges::all_of(reductions, [&](const Statement* each) { return may_share(*each); })) {
      folded.assign(loops, false);
      folded[main] = true;
      Extents others = first.extents;
      others[main] = 1;
      const int64_t wanted = limits_.items_to_fill_device / items_at_once * (has_lanes ? 4 : 2);
      launch.slices = count_slices(first, product(others), wanted, length, items_at_once);
      if (launch.slices != 1 || folded != first.reduced) {
        for (Statement* each : reductions) combining.push_back(divert(*each, folded, launch.slices));
      }
    }

    std::vector<Nest> body = std::move(nest.outer_loops().back()->body);
    for (size_t loop = 0, moved = 0; loop < loops; ++loop) {
      if (!folded[loop]) continue;
      for (Nest& each : body) each.statement = with_loop_last(*each.statement, loop - moved);
      ++moved;
    }
    const Extents extents = body[0].statement->extents;
    Nest& sorted = launch.nests.emplace_back(Nest::of_loops(extents, std::move(body)));
    const size_t depth = choose_teams(sorted).size();
    const std::vector<Nest*> chain = sorted.outer_loops();
    chain.back()->is_sliced = launch.slices != 1;
    if (has_lanes) choose_lanes(depth == 0 ? launch.nests : chain[depth - 1]->body, depth, options_);
    add_launch(std::move(launch), std::move(combining), folded == first.reduced ? 0 : rounds - 1);
  }

  /// The slices are those of the first loop that is not for teams.
  void add_as_nested(Nest nest, int rounds) {
    Launch launch;
    const Extents teams = choose_teams(launch.nests.emplace_back(std::move(nest)));
    const size_t depth = teams.size();
    std::vector<Nest>& inner = depth == 0 ? launch.nests : launch.nests[0].outer_loops()[depth - 1]->body;
    choose_lanes(inner, depth, options_);
    std::vector<Statement> combining;
    if (rounds > 0 && inner.size() == 1 && inner[0].is_loop()) {
      Nest& loop = inner[0];
      std::vector<Statement*> reductions = reductions_in(loop);
      std::erase_if(reductions, [&](const Statement* each) { return !each->reduced[depth]; });
      launch.slices = count_slices_of(loop, reductions, teams);
      loop.is_sliced = launch.slices != 1;
      for (Statement* each : loop.is_sliced ? reductions : std::vector<Statement*>()) {
        combining.push_back(divert(*each, std::vector(each->reduced), launch.slices));
      }
    }
    inner = with_starting_values(std::move(inner), depth);
    choose_lanes(inner, depth, options_);
    add_launch(std::move(launch), std::move(combining), rounds - 1);
  }

  Size count_slices_of(Nest& loop, const std::vector<Statement*>& reductions, const Extents& teams) {
    if (!std::ranges::all_of(reductions, [&](const Statement* each) { return may_share(*each); })) return 1;
    int64_t row = 1;
    for (const Statement* each : statements_in(loop.body)) {
      row = std::max(row,
                     product({each->extents.begin() + std::ssize(teams) + 1, each->extents.end()}).guess());
    }
    const int64_t rows_of_a_block = std::max<int64_t>(limits_.items_of_a_block / row, 1);
    if (is_at_most(loop.extent, std::min<int64_t>(4 * rows_of_a_block, limits_.items_of_a_thread))) return 1;
    const int64_t blocks = 4 * limits_.items_to_fill_device / limits_.items_of_a_block;
    if (loop.spread == Spread::lanes) {
      return count_slices(*reductions[0], product(teams), blocks, loop.extent, rows_of_a_block);
    }
    const bool has_results_in_memory = std::ranges::any_of(
        reductions, [&](const Statement* each) { return each->first_register_loop() > teams.size(); });
    return count_slices(*reductions[0], product(teams), blocks * rows_of_a_block, loop.extent,
                        has_results_in_memory ? limits_.least_rows_per_partial : 1);
  }

  std::vector<Buffer>& buffers_;
  const ScheduleOptions& options_;
  const ScheduleOptions::Spread& limits_;
};

}  // namespace

SpreadLoop spread_over_threads(Nest nest, std::vector<Buffer>& buffers, const ScheduleOptions& options) {
  if (nest.statement) return {.launches = {launch_of_scan(*nest.statement, options)}};
  Spreader spreader(buffers, options);
  spreader.add(std::move(nest), 2);
  return std::move(spreader.result);
}

Launch launch_of_one_team(std::vector<Nest> nests, const ScheduleOptions& options) {
  Launch launch{with_starting_values(std::move(nests))};
  choose_lanes(launch.nests, 0, options);
  return launch;
}

Statement with_loop_last(Statement statement, size_t loop) {
  const auto move = [&](auto& by_loop) {
    const auto moved = by_loop.begin() + static_cast<ptrdiff_t>(loop);
    std::rotate(moved, moved + 1, by_loop.end());
  };
  move(statement.extents);
  move(statement.reduced);
  move(statement.result.strides);
  for (Operand& operand : statement.operands) move(operand.access.strides);
  return statement;
}

size_t scanned_loop(const Statement& scan) {
  const Sizes& strides = scan.result.strides;
  return std::ranges::find(strides, scan.result.offset - scan.operands[0].access.offset) - strides.begin();
}

}  // namespace jitscope
