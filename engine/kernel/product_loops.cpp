#include "engine/kernel/product_loops.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace jitscope {
namespace {

enum Loop : uint8_t { rows, columns, summed };

const Statement* free_product(const LoweredBlock::value_type& step) {
  const auto* statement = std::get_if<Statement>(&step);
  const bool is_free = statement != nullptr && statement->kind == Statement::Kind::matmul &&
                       statement->function.sums_in_any_order && statement->extents.size() == 3 &&
                       statement->extents[summed] != 1;
  return is_free ? statement : nullptr;
}

/// Null unless the other operand is a vector.
const Access* matrix_of(const Statement& product) {
  if (product.extents[columns] == 1) return &product.operands[0].access;
  return product.extents[rows] == 1 ? &product.operands[1].access : nullptr;
}

/// Outermost first. A lone matrix is read in the order of its memory.
std::vector<size_t> loop_order(const Statement& product) {
  std::vector<size_t> order{rows, summed, columns};
  std::erase_if(order, [&](size_t loop) { return product.extents[loop] == 1; });
  if (const Access* matrix = matrix_of(product)) {
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t loop) { return matrix->strides[loop].magnitude(); });
  }
  return order;
}

void append_loops(const Statement& product, LoweredBlock& block, std::vector<Buffer>& buffers) {
  const std::vector<size_t> order = loop_order(product);
  const auto in_order = [&](const Sizes& by_loop) { return permuted({by_loop, by_loop}, order).shape; };
  const DType dtype = product.result.dtype;
  Statement terms{.extents = in_order(product.extents),
                  .reduced = std::vector<bool>(order.size()),
                  .primitive = Primitive::multiply,
                  .operands = product.operands,
                  .site = product.site,
                  .can_warn = product.can_warn,
                  .origin = product.origin};
  for (Operand& operand : terms.operands) operand.access.strides = in_order(operand.access.strides);
  terms.result = {static_cast<BufferId>(buffers.size()), dtype, 0,
                  dense_layout(terms.extents, item_bytes(dtype), c_order(order.size())).strides};
  buffers.push_back({Storage::temporary, jitscope::product(terms.extents) * item_bytes(dtype)});

  Statement sum = terms;
  sum.kind = Statement::Kind::reduce;
  sum.primitive = Primitive::copy;
  sum.reduced[std::ranges::find(order, summed) - order.begin()] = true;
  sum.operands = {{.access = terms.result}};
  sum.result = product.result;
  sum.result.strides = in_order(product.result.strides);
  block.emplace_back(std::move(terms));
  block.emplace_back(std::move(sum));
}

}  // namespace

void write_products_as_loops(LoweredBlock& block, std::vector<Buffer>& buffers,
                             const ScheduleOptions::Products& options) {
  std::map<BufferId, int> readers;
  for (const auto& step : block) {
    const Statement* product = free_product(step);
    if (product != nullptr && matrix_of(*product) != nullptr) ++readers[matrix_of(*product)->buffer];
  }
  std::set<BufferId> computed;
  const auto gains = [&](const Statement& each) {
    const Size terms = product(each.extents);
    if (terms.is_constant() && terms.value() <= options.most_tiny_terms) return true;
    if (options.takes_all_vectors) return matrix_of(each) != nullptr;
    if (each.extents[rows] == 1 && each.extents[columns] == 1) {
      return std::ranges::any_of(
          each.operands, [&](const Operand& operand) { return computed.contains(operand.access.buffer); });
    }
    // Without a known length, a row of terms could not stay in a cache.
    return matrix_of(each) != nullptr && readers[matrix_of(each)->buffer] > 1 && terms.is_constant() &&
           terms.value() >= options.least_reread_items;
  };
  for (auto& step : std::exchange(block, {})) {
    const Statement* product = free_product(step);
    if (product != nullptr && gains(*product)) {
      append_loops(*product, block, buffers);
      continue;
    }
    const auto* statement = std::get_if<Statement>(&step);
    if (statement != nullptr && statement->kind == Statement::Kind::map && !statement->is_visible_store) {
      computed.insert(statement->result.buffer);
    }
    block.push_back(std::move(step));
  }
}

}  // namespace jitscope
