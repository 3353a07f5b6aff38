#include "engine/records/stacks.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <ranges>

#include "engine/core/hash.h"

namespace jitscope {

std::vector<FrameId> StackTable::frames_of(StackId stack) const {
  std::vector<FrameId> found;
  for (; stack != empty_stack; stack = nodes[stack].parent) found.push_back(nodes[stack].frame);
  std::ranges::reverse(found);
  return found;
}

StackId StackTable::up_to_user_line(StackId stack) const {
  while (stack != empty_stack && leaf(stack).role != StackFrame::Role::user) stack = nodes[stack].parent;
  return stack;
}

size_t StackBuilder::FrameHash::operator()(const StackFrame& frame) const {
  const std::hash<std::string> of_text;
  return hash_of(of_text(frame.name), of_text(frame.file), of_text(frame.detail),
                 static_cast<uint64_t>(frame.line));
}

FrameId StackBuilder::frame(const StackFrame& frame) {
  const auto [known, is_new] = frame_ids_.try_emplace(frame, table.frames.size());
  if (is_new) table.frames.push_back(frame);
  return known->second;
}

StackId& StackBuilder::slot_for(StackTable::Node node) {
  for (uint64_t position = hash_of(uint64_t{node.parent} << 32 | node.frame); true; ++position) {
    StackId& slot = slots_[position & (slots_.size() - 1)];
    const StackTable::Node& held = table.nodes[slot];
    if (slot == empty_stack || (held.parent == node.parent && held.frame == node.frame)) return slot;
  }
}

StackId StackBuilder::push(StackId parent, FrameId frame) {
  if (2 * table.nodes.size() > slots_.size()) {
    slots_.assign(std::bit_ceil(4 * table.nodes.size() + 60), empty_stack);
    for (StackId id = 1; id < table.nodes.size(); ++id) slot_for(table.nodes[id]) = id;
  }
  StackId& slot = slot_for({parent, frame});
  if (slot == empty_stack) {
    slot = table.nodes.size();
    table.nodes.push_back({parent, frame});
  }
  return slot;
}

FrameId StackCopier::frame(FrameId id) {
  frames_.resize(from_.frames.size());
  if (frames_[id] == 0) frames_[id] = to_.frame(from_.frames[id]) + 1;
  return frames_[id] - 1;
}

StackId StackCopier::stack(StackId id) {
  stacks_.resize(from_.nodes.size());
  missing_.clear();
  for (StackId each = id; each != empty_stack && stacks_[each] == empty_stack;
       each = from_.nodes[each].parent) {
    missing_.push_back(each);
  }
  for (const StackId each : std::views::reverse(missing_)) {
    stacks_[each] = to_.push(stacks_[from_.nodes[each].parent], frame(from_.nodes[each].frame));
  }
  return stacks_[id];
}

}  // namespace jitscope
