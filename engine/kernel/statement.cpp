#include "engine/kernel/statement.h"

#include <algorithm>
#include <utility>

namespace jitscope {
namespace {

template <class Pointer, class Owner>
std::vector<Pointer> accesses_of(Owner& statement) {
  std::vector<Pointer> accesses{&statement.result};
  for (auto& operand : statement.operands) {
    if (operand.kind == Operand::Kind::memory) accesses.push_back(&operand.access);
  }
  return accesses;
}

double estimated_ns_per_byte(const Statement& statement) {
  if (statement.kind == Statement::Kind::in_order) return 0.15;
  if (statement.kind != Statement::Kind::map) return 0.02;
  if (statement.primitive == Primitive::library) return statement.function.math_name.empty() ? 1 : 0.25;
  return statement.primitive == Primitive::divide || statement.primitive == Primitive::sqrt ? 0.06 : 0.015;
}

}  // namespace

Operand Operand::of(Scalar value, size_t loops) {
  return {Kind::constant, {.dtype = value.dtype, .strides = Extents(loops)}, value};
}

size_t Statement::first_reduced_loop() const { return std::ranges::find(reduced, true) - reduced.begin(); }

size_t Statement::first_register_loop() const {
  size_t depth = reduced.size();
  while (depth > 0 && reduced[depth - 1]) --depth;
  return depth;
}

std::vector<const Access*> Statement::memory_accesses() const { return accesses_of<const Access*>(*this); }

std::vector<Access*> Statement::memory_accesses() { return accesses_of<Access*>(*this); }

void Statement::erase_loop(size_t depth) {
  const auto erase = [&](auto& by_loop) { by_loop.erase(by_loop.begin() + static_cast<ptrdiff_t>(depth)); };
  erase(extents);
  erase(reduced);
  erase(result.strides);
  for (Operand& operand : operands) erase(operand.access.strides);
}

std::vector<BufferId> Statement::symbols() const {
  Values found;
  append_symbols({extents, result.strides, result.offset}, found);
  append_symbols({{}, {}, order.line_items}, found);
  for (const Operand& operand : operands) {
    append_symbols({{}, operand.access.strides, operand.access.offset}, found);
  }
  return found;
}

double Statement::estimated_ns_per_item() const {
  const int64_t bytes = std::max(item_bytes(result.dtype), item_bytes(operands[0].access.dtype));
  return static_cast<double>(bytes) * estimated_ns_per_byte(*this);
}

double Statement::estimated_ns() const {
  double total = estimated_ns_per_item();
  for (const Size& extent : extents) total *= static_cast<double>(extent.guess());
  return total;
}

Nest Nest::around(Statement statement, size_t depth) {
  if (depth == statement.extents.size()) return {.statement = std::move(statement)};
  Nest loop{.extent = statement.extents[depth]};
  loop.body.push_back(around(std::move(statement), depth + 1));
  return loop;
}

Nest Nest::of_loops(const Extents& extents, std::vector<Nest> body) {
  Nest nest{.extent = extents[0]};
  Nest* loop = &nest;
  for (size_t depth = 1; depth < extents.size(); ++depth) {
    loop = &loop->body.emplace_back(Nest{.extent = extents[depth]});
  }
  loop->body = std::move(body);
  return nest;
}

std::vector<Nest*> Nest::outer_loops() {
  std::vector<Nest*> loops;
  for (Nest* loop = this; loop->is_loop(); loop = loop->body.data()) {
    loops.push_back(loop);
    if (loop->body.size() != 1) break;
  }
  return loops;
}

std::vector<Statement*> statements_in(std::vector<Nest>& nests) {
  std::vector<Statement*> found;
  for (Nest& nest : nests) {
    if (nest.statement) found.push_back(&*nest.statement);
    const std::vector<Statement*> inner = statements_in(nest.body);
    found.insert(found.end(), inner.begin(), inner.end());
  }
  return found;
}

}  // namespace jitscope
