#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "engine/python/dispatch/graph_part.h"
#include "engine/python/guards/guarded_list.h"

namespace jitscope::python {

/// The graphs that take over from Python in the middle of a call, by the place at which they do.
class ContinuationCache {
 public:
  /// The code, the instruction and what is set, of each frame. No frames stand for the start.
  using Key = std::vector<std::tuple<std::shared_ptr<Code>, int, std::string>>;

  struct Place {
    GuardedList<GraphPart> parts;
    int captures = 0;

    std::shared_ptr<GraphPart> find(Slots& slots) {
      return parts.find([&](const GraphPart& part) { return part.fits(slots); });
    }
  };

  /// Its limits per place are multiplied by `allowance`.
  explicit ContinuationCache(int allowance = 1) : allowance_(allowance) {}

  Place& place_of(const LiveFrames& frames);
  [[nodiscard]] const std::map<Key, Place>& places() const { return places_; }

  /// False once what reaches the place has changed too often.
  [[nodiscard]] bool may_capture(const Place& place, bool follows_a_split) const;
  /// Gives the part that made way for it, or null.
  std::shared_ptr<GraphPart> add(Place& place, std::shared_ptr<GraphPart> part, bool follows_a_split);

 private:
  [[nodiscard]] size_t capacity() const;

  std::map<Key, Place> places_;
  /// A loop with one callback asks for the same place every time.
  std::pair<const Key, Place>* last_ = nullptr;
  int allowance_;
  int parts_displaced_ = 0;
  int captures_after_splits_ = 0;
};

/// At the line at which the innermost frame stands, if there is one.
Fallback fallback_at(const LiveFrames& frames, Why why);

}  // namespace jitscope::python
