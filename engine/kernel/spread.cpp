#include "engine/kernel/spread.h"

#include <algorithm>
#include <utility>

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

void choose_teams(std::vector<Nest>& nests, size_t depth, const ScheduleOptions& options) {
  if (nests.size() != 1 || !nests[0].is_loop() || is_reduced(nests[0], depth)) {
    return choose_lanes(nests, depth, options);
  }
  nests[0].spread = Spread::teams;
  choose_teams(nests[0].body, depth + 1, options);
}

/// A thread for each iteration of the loops that are not serial, which goes through the others in their
/// order.
Launch launch_of_lone_threads(Statement statement, const std::vector<bool>& is_serial) {
  size_t parallel = 0;
  for (const bool goes_last : is_serial) {
    if (goes_last) {
      statement = with_loop_last(std::move(statement), parallel);
    } else {
      ++parallel;
    }
  }
  Launch launch{{Nest::around(std::move(statement), 0)}};
  Nest* loop = launch.nests.data();
  for (size_t depth = 0; depth < parallel; ++depth, loop = loop->body.data()) loop->spread = Spread::teams;
  return launch;
}

Launch launch_of_scan(const Statement& scan) {
  std::vector<bool> is_serial(scan.extents.size());
  if (scanned_loop(scan) < is_serial.size()) is_serial[scanned_loop(scan)] = true;
  return launch_of_lone_threads(scan, is_serial);
}

/// A lone reduction down columns that outnumber its rows, whose few chunks would leave the device idle.
bool is_wide_reduction(const std::vector<Statement*>& statements, const ScheduleOptions& options) {
  if (statements.size() != 1 || statements[0]->reduced.back()) return false;
  double rows = 1;
  double columns = 1;
  for (size_t loop = 0; loop < statements[0]->extents.size(); ++loop) {
    (statements[0]->reduced[loop] ? rows : columns) *=
        static_cast<double>(statements[0]->extents[loop].guess());
  }
  return columns >= options.spread.fewest_columns && columns > rows;
}

Launch launch_of_unchunked(Nest loop, const ScheduleOptions& options) {
  Launch launch{with_starting_values({std::move(loop)})};
  choose_teams(launch.nests, 0, options);
  return launch;
}

/// Nothing unless it is a loop over a few long rows, which are only reduced. Each team then takes a chunk of
/// every row.
std::vector<Launch> launches_of_long_rows(Nest& nest, std::vector<Buffer>& buffers,
                                          const ScheduleOptions& options) {
  const std::vector<Statement*> statements = statements_in(nest.body);
  const auto fits = [&](const Statement* each) {
    return each->extents.size() == 2 && (each->kind != Statement::Kind::reduce ||
                                         (reduces_few_long_rows(*each, options) &&
                                          buffers[each->result.buffer].storage != Storage::scratch));
  };
  if (nest.body.size() != 1 || !std::ranges::all_of(statements, fits) || !is_reduced(nest.body[0], 1)) {
    return {};
  }
  const int64_t chunks = count_chunks(nest.body[0].extent.value(), options.spread.items_of_long_row);
  std::vector<Launch> launches(1);
  for (Statement* statement : statements) {
    if (statement->kind != Statement::Kind::reduce) continue;
    const int64_t bytes = item_bytes(statement->result.dtype);
    Statement combine = *statement;
    combine.extents[1] = chunks;
    statement->result = {
        static_cast<BufferId>(buffers.size()), combine.result.dtype, 0, {chunks * bytes, 0}, bytes};
    combine.operands = {
        {.access = {statement->result.buffer, combine.result.dtype, 0, {chunks * bytes, bytes}}}};
    buffers.push_back({Storage::temporary, nest.extent * chunks * bytes});
    launches.push_back(launch_of_unchunked(Nest::around(std::move(combine), 0), options));
  }
  nest.body[0].spread = Spread::lanes;
  launches[0] = {.nests = {std::move(nest)}, .column_extent = options.spread.items_of_long_row};
  return launches;
}

}  // namespace

bool reduces_few_long_rows(const Statement& statement, const ScheduleOptions& options) {
  if (statement.kind != Statement::Kind::reduce ||
      !may_reorder(statement.reduction, statement.result.dtype)) {
    return false;
  }
  const auto first_reduced =
      statement.extents.begin() + static_cast<ptrdiff_t>(statement.first_register_loop());
  const Size rows = product({statement.extents.begin(), first_reduced});
  const Size length = product({first_reduced, statement.extents.end()});
  return statement.first_reduced_loop() == statement.first_register_loop() &&
         statement.first_reduced_loop() > 0 && rows.is_constant() && length.is_constant() &&
         rows.value() < options.spread.enough_rows &&
         length.value() >= 2 * rows.value() * options.spread.items_of_long_row;
}

std::vector<Launch> spread_over_threads(Nest nest, std::vector<Buffer>& buffers,
                                        const ScheduleOptions& options) {
  if (nest.statement) return {launch_of_scan(*nest.statement)};
  if (!is_reduced(nest, 0)) {
    std::vector<Launch> launches = launches_of_long_rows(nest, buffers, options);
    return launches.empty() ? std::vector{launch_of_unchunked(std::move(nest), options)} : launches;
  }
  if (const std::vector<Statement*> statements = statements_in(nest.body);
      is_wide_reduction(statements, options)) {
    return {launch_of_lone_threads(*statements[0], statements[0]->reduced)};
  }
  std::vector<Launch> cut = cut_into_chunks(std::move(nest), buffers, options.chunk);
  std::vector<Launch> launches{std::move(cut[0])};
  choose_lanes(launches[0].nests, 0, options);
  if (cut.size() == 1) return launches;
  for (const Statement* combine : statements_in(cut[1].nests)) {
    // With the chunks innermost, each result has a team, and needs no starting value.
    if (combine->kind == Statement::Kind::reduce) {
      launches.push_back(launch_of_unchunked(Nest::around(with_loop_last(*combine, 0), 0), options));
    }
  }
  return launches;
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
