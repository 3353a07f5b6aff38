// The part of Builder that makes blocks and joins them.

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "engine/graph/builder.h"

namespace jitscope {

BlockId Builder::new_block() {
  graph_.blocks.emplace_back();
  return static_cast<BlockId>(graph_.blocks.size() - 1);
}

void Builder::enter(BlockId block) {
  if (block == block_) return;
  block_ = block;
  has_stored_ = false;
  for (const Node& node : graph_.blocks[block].nodes) note_stores_of(node);
  mark();
  forget_shared_scalars();
}

void Builder::forget_shared_scalars() {
  shared_integers_.clear();
  shared_scalars_.clear();
  checked_.clear();
  counts_.clear();
}

ValueId Builder::scalar_parameter(BlockId block, DType dtype) {
  return graph_.blocks[block].parameters.scalars.emplace_back(new_value(dtype, {}));
}

ValueId Builder::array_parameter(BlockId block, ValueId like) {
  return graph_.blocks[block].parameters.arrays.emplace_back(new_value(dtype(like), layout(like)));
}

ExitId Builder::add_exit(Exit exit) {
  graph_.exits.push_back(std::move(exit));
  return static_cast<ExitId>(graph_.exits.size() - 1);
}

bool Builder::has_worked_since_mark() const {
  return std::ranges::any_of(nodes_since_mark(), [](const Node& node) {
    return node.as<op::Constant>() == nullptr && node.as<op::View>() == nullptr &&
           node.as<op::Allocate>() == nullptr;
  });
}

void Builder::roll_back(size_t kept) {
  graph_.blocks[block_].nodes.resize(mark_ + kept);
  forget_shared_scalars();
}

void Builder::split_block() {
  const BlockId next = new_block();
  std::vector<Node>& earlier = graph_.blocks[block_].nodes;
  std::vector<Node>& later = graph_.blocks[next].nodes;
  later.assign(std::make_move_iterator(earlier.begin() + static_cast<ptrdiff_t>(mark_)),
               std::make_move_iterator(earlier.end()));
  earlier.resize(mark_);
  for (const Node& node : later) {
    for (const ValueId result : node.results) homes_[result] = next;
  }
  end_block(Jump{next, {}});
  block_ = next;
  mark_ = 0;
  has_stored_ = false;
}

}  // namespace jitscope
