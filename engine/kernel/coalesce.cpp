#include "engine/kernel/coalesce.h"

#include <algorithm>
#include <utility>

namespace jitscope {
namespace {

bool runs_evenly(const Statement& statement, size_t outer) {
  const auto even = [&](const Access& access) {
    return access.strides[outer] == access.strides[outer + 1] * statement.extents[outer + 1];
  };
  return statement.reduced[outer] == statement.reduced[outer + 1] && even(statement.result) &&
         std::ranges::all_of(statement.operands, even, &Operand::access);
}

}  // namespace

void coalesce_loops(std::vector<Nest>& nests, size_t depth) {
  for (Nest& nest : nests) {
    coalesce_loops(nest.body, depth + 1);
    if (nest.body.size() != 1 || !nest.body[0].is_loop()) continue;
    const std::vector<Statement*> statements = statements_in(nest.body);
    if (!std::ranges::all_of(statements, [&](const Statement* each) { return runs_evenly(*each, depth); })) {
      continue;
    }

    nest.extent = nest.extent * nest.body[0].extent;
    for (Statement* statement : statements) {
      statement->erase_loop(depth);
      statement->extents[depth] = nest.extent;
    }
    std::vector<Nest> inner = std::move(nest.body[0].body);
    nest.body = std::move(inner);
  }
}

}  // namespace jitscope
