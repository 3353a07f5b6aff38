#pragma once

#include <algorithm>
#include <optional>
#include <stop_token>
#include <vector>

#include "engine/core/cancellation.h"
#include "storage/read/history.h"

namespace jitscope::views {

struct CallFilter {
  /// Several only where they have one name.
  std::vector<FunctionId> functions;
  storage::Interval when;
  /// Only calls of entries with this reach.
  std::optional<uint64_t> reach;
  std::optional<Device> device;
};

/// Calls `visit(call, values, thread)`, about in the order in which they returned. Throws Cancelled.
template <class Visit>
void for_each_call(const storage::History& history, const CallFilter& filter, const std::stop_token& stop,
                   const Visit& visit) {
  if (filter.functions.empty()) return;
  const auto has_reach = [&](const Call& call) {
    const storage::EntryLife* entry = history.entry(call.entry);
    return entry != nullptr && entry->reach == filter.reach;
  };
  const FunctionId only = filter.functions.size() == 1 ? filter.functions[0] : 0;
  history.calls.for_each_chunk(
      only, filter.when, [&](int64_t thread, std::span<const Call> calls, const int64_t* values) {
        check_for_stop(stop);
        for (const Call& call : calls) {
          const bool is_its =
              only != 0 ? call.function == only : std::ranges::count(filter.functions, call.function) > 0;
          if (is_its && (!filter.device || call.device == *filter.device) &&
              filter.when.holds(call.end_ns()) && (!filter.reach || has_reach(call))) {
            visit(call, values + call.first_value, thread);
          }
        }
      });
}

}  // namespace jitscope::views
