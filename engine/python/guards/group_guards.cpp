#include "engine/python/guards/group_guards.h"

#include <algorithm>
#include <vector>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/api/residents.h"

namespace jitscope::python {

bool any_share_attributes(const Slots& slots, std::span<const Slot> objects) {
  std::vector<PyObject*> holders(objects.size());
  std::ranges::transform(objects, holders.begin(), [&](Slot slot) { return attributes_of(slots[slot]); });
  std::ranges::sort(holders);
  return std::ranges::adjacent_find(holders) != holders.end();
}

bool any_share_memory(const Slots& slots, std::span<const Slot> arrays, size_t written) {
  struct Stretch {
    ByteRange bytes;
    bool is_written;
  };
  std::vector<Stretch> stretches;
  stretches.reserve(arrays.size());
  for (size_t position = 0; position < arrays.size(); ++position) {
    const ByteRange bytes = memory_of(as_array(slots[arrays[position]]));
    if (bytes.bytes() > 0) stretches.push_back({bytes, position < written});
  }
  std::ranges::sort(stretches, {}, [](const Stretch& each) { return each.bytes.begin; });
  int64_t end_of_any = INT64_MIN;
  int64_t end_of_written = INT64_MIN;
  for (const auto& [bytes, is_written] : stretches) {
    if (bytes.begin < (is_written ? end_of_any : end_of_written)) return true;
    end_of_any = std::max(end_of_any, bytes.end);
    if (is_written) end_of_written = std::max(end_of_written, bytes.end);
  }
  return false;
}

}  // namespace jitscope::python
