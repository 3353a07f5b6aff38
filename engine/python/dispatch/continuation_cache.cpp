#include "engine/python/dispatch/continuation_cache.h"

#include <algorithm>

namespace jitscope::python {
namespace {

constexpr size_t most_parts_at_a_place = 8;
/// A place in a loop may see something new at every iteration, whatever the mode.
constexpr int most_captures_at_a_place = 32;
/// A function with many such places would otherwise compile for minutes.
constexpr int most_parts_displaced = 32;
/// Each branch that changes a type doubles the paths, and each of them would compile the rest anew.
constexpr int most_captures_after_splits = 8;

std::string what_is_set(const LiveFrame& frame) {
  std::string marks;
  for (const py::object& local : frame.locals) marks += local ? '1' : '0';
  for (const py::object& item : frame.stack) marks += item ? '1' : '0';
  return marks;
}

bool stands_at(const LiveFrame& frame, const ContinuationCache::Key::value_type& place) {
  const auto& [code, instruction, marks] = place;
  return frame.instruction == instruction && frame.code == code && what_is_set(frame) == marks;
}

}  // namespace

ContinuationCache::Place& ContinuationCache::place_of(const LiveFrames& frames) {
  if (last_ != nullptr && std::ranges::equal(frames, last_->first, stands_at)) return last_->second;
  Key key;
  key.reserve(frames.size());
  for (const LiveFrame& frame : frames) key.emplace_back(frame.code, frame.instruction, what_is_set(frame));
  last_ = &*places_.try_emplace(std::move(key)).first;
  return last_->second;
}

size_t ContinuationCache::capacity() const { return most_parts_at_a_place * allowance_; }

bool ContinuationCache::may_capture(const Place& place, bool follows_a_split) const {
  if (place.captures >= most_captures_at_a_place * allowance_) return false;
  if (place.parts.size() >= capacity() && parts_displaced_ >= most_parts_displaced * allowance_) return false;
  return !follows_a_split || captures_after_splits_ < most_captures_after_splits;
}

std::shared_ptr<GraphPart> ContinuationCache::add(Place& place, std::shared_ptr<GraphPart> part,
                                                  bool follows_a_split) {
  ++place.captures;
  if (follows_a_split) ++captures_after_splits_;
  std::shared_ptr<GraphPart> displaced = place.parts.add(std::move(part), capacity());
  if (displaced) ++parts_displaced_;
  return displaced;
}

Fallback fallback_at(const LiveFrames& frames, Why why) {
  if (frames.empty()) return {.reason = why};
  const LiveFrame& frame = frames.back();
  return {frame.code->file, (*frame.code)[frame.instruction].line, why};
}

}  // namespace jitscope::python
