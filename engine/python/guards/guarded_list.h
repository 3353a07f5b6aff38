#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace jitscope::python {

/// Things that guards tell apart, the most recently matched first. Another thread may change the list
/// whenever a guard allocates, so a search goes by position and holds on to what it tries.
template <class Item>
class GuardedList {
 public:
  using Pointer = std::shared_ptr<Item>;

  [[nodiscard]] const std::vector<Pointer>& items() const { return items_; }
  [[nodiscard]] size_t size() const { return items_.size(); }

  /// The first for which `fits(item)` holds, or null.
  template <class Fits>
  Pointer find(const Fits& fits, size_t most_tries = SIZE_MAX) {
    for (size_t position = 0; position < std::min(items_.size(), most_tries); ++position) {
      Pointer item = items_[position];
      if (!fits(*item)) continue;
      if (position > 0 && position < items_.size()) {
        const auto place = items_.begin() + static_cast<ptrdiff_t>(position);
        std::rotate(items_.begin(), place, place + 1);
      }
      return item;
    }
    return nullptr;
  }

  /// These give what they take out, or null. Its end may run any code, which must find the list whole.
  Pointer add(Pointer item, size_t capacity) {
    items_.insert(items_.begin(), std::move(item));
    return items_.size() > capacity ? remove(items_.back().get()) : nullptr;
  }
  Pointer remove(const Item* item) {
    const auto found = std::ranges::find(items_, item, [](const Pointer& each) { return each.get(); });
    if (found == items_.end()) return nullptr;
    Pointer removed = std::move(*found);
    items_.erase(found);
    return removed;
  }

 private:
  std::vector<Pointer> items_;
};

}  // namespace jitscope::python
