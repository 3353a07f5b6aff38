#include "engine/python/guards/prefilter.h"

#include <algorithm>

namespace jitscope::python {

GuardPrefilter::Shortcut GuardPrefilter::shortcut_to(uint32_t telling, const std::vector<Guard>& guards,
                                                     Slot first_fetched) {
  constexpr Slot none = 0;
  std::vector<Slot> slot_filled(telling + 1, none);
  Slot next = first_fetched;
  for (uint32_t position = 0; position <= telling; ++position) {
    if (guards[position].is_fetch() && guards[position].expected) slot_filled[position] = next++;
  }

  // A test of a slot is kept with the slot, because fetches rely on the types and lengths tested before them.
  std::vector<bool> is_needed(next);
  std::vector<bool> is_kept(telling + 1);
  for (uint32_t position = telling + 1; position-- > 0;) {
    const Guard& guard = guards[position];
    const bool is_alias = guard.kind == Guard::Kind::is_same;
    is_kept[position] = position == telling || guard.kind == Guard::Kind::call_shape ||
                        (guard.is_fetch() ? slot_filled[position] != none && is_needed[slot_filled[position]]
                                          : is_needed[guard.subject] && (!guard.has_other() || is_alias) &&
                                                guard.group.empty());
    if (!is_kept[position] || guard.kind == Guard::Kind::call_shape) continue;
    is_needed[guard.subject] = true;
    if (guard.has_other()) is_needed[guard.other] = true;
    for (const Slot member : guard.group) is_needed[member] = true;
  }

  Shortcut shortcut;
  std::vector<Slot> renumbered(next);
  for (Slot slot = 0; slot < first_fetched; ++slot) renumbered[slot] = slot;
  next = first_fetched;
  for (uint32_t position = 0; position <= telling; ++position) {
    if (!is_kept[position]) continue;
    Guard& guard = shortcut.guards.emplace_back(guards[position]);
    guard.subject = renumbered[guard.subject];
    guard.other = renumbered[guard.other];
    for (Slot& member : guard.group) member = renumbered[member];
    if (slot_filled[position] != none) renumbered[slot_filled[position]] = next++;
    shortcut.positions.push_back(position);
  }
  return shortcut;
}

std::optional<uint32_t> GuardPrefilter::try_shortcut(Slots& slots) const {
  const std::shared_ptr<const Shortcut> shortcut = shortcut_;
  const std::optional<uint32_t> failed = first_failure(shortcut->guards, slots);
  return failed ? std::optional(shortcut->positions[*failed]) : std::nullopt;
}

GuardPrefilter::Failure GuardPrefilter::count(const std::vector<Guard>& guards, const Slots& slots,
                                              Failure failure) {
  failures_.resize(guards.size());
  const int64_t to_beat = shortcut_ ? 2 * failures_[shortcut_->positions.back()] : 1;
  // The slots of a call of another shape are numbered otherwise.
  if (++failures_[failure.position] > to_beat && failure.position > 0) {
    shortcut_ =
        std::make_shared<const Shortcut>(shortcut_to(failure.position, guards, slots.call().size() + 1));
  }
  return failure;
}

}  // namespace jitscope::python
