#include "engine/replay/let_go_calls.h"

#include <algorithm>
#include <cmath>

#include "engine/replay/nesting.h"

namespace jitscope::replay {
namespace {

/// A function rests for longer than this when it is let go.
constexpr int64_t longest_gap_ns = 5'000'000;

struct Watch {
  int64_t calls = 0;
  int64_t self_ns = 0;
  /// Plain Python's time over the stretches in which it was recorded, and from the first to the last.
  int64_t watched_ns = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  std::map<FunctionId, int64_t> callers;
};

bool is_let_go(const Recording& recording, FunctionId function) {
  const auto found = recording.functions.find(function);
  return found != recording.functions.end() && found->second.is_partial;
}

FunctionId host_of(FunctionId function, const Recording& recording,
                   const std::map<FunctionId, Watch>& watches) {
  for (size_t level = 0; level < watches.size() && is_let_go(recording, function); ++level) {
    const auto watch = watches.find(function);
    if (watch == watches.end()) return 0;
    const auto& callers = watch->second.callers;
    function = std::ranges::max_element(callers, {}, [](const auto& each) { return each.second; })->first;
  }
  return is_let_go(recording, function) ? 0 : function;
}

}  // namespace

std::map<FunctionId, LetGo> find_let_go(const Recording& recording, const PlainTimes& plain) {
  std::map<FunctionId, LetGo> found;
  if (std::ranges::none_of(recording.functions, [](const auto& each) { return each.second.is_partial; })) {
    return found;
  }
  std::map<FunctionId, Watch> watches;
  std::map<FunctionId, int64_t> plain_totals_ns;
  std::map<uint32_t, int64_t> shifts_inside_ns;
  // How much later than in the recording it is under plain Python.
  int64_t shift_ns = 0;
  for_each_nested_call(recording, [&](uint32_t index, std::optional<uint32_t> caller) {
    const Call& call = recording.calls[index];
    const int64_t self_ns = plain.self(index).value_or(Estimate{call.run_ns() - call.children_ns}).ns;
    const int64_t own_shift_ns = self_ns - (call.duration_ns - call.children_ns);
    const auto inside = shifts_inside_ns.extract(index);
    const int64_t whole_shift_ns = own_shift_ns + (inside ? inside.mapped() : 0);
    if (caller) shifts_inside_ns[*caller] += whole_shift_ns;
    if (!call.has(Call::recursive)) plain_totals_ns[call.function] += call.duration_ns + whole_shift_ns;
    shift_ns += own_shift_ns;
    if (!is_let_go(recording, call.function)) return;
    Watch& watch = watches[call.function];
    const int64_t now_ns = call.end_ns() + shift_ns;
    const bool follows_on = watch.calls > 0 && now_ns - watch.last_ns < longest_gap_ns;
    watch.watched_ns += follows_on ? now_ns - watch.last_ns : call.duration_ns + whole_shift_ns;
    if (watch.calls++ == 0) watch.first_ns = now_ns;
    watch.last_ns = now_ns;
    watch.self_ns += self_ns;
    ++watch.callers[caller ? recording.calls[*caller].function : 0];
  });
  for (const auto& [function, watch] : watches) {
    if (recording.functions.at(function).is_loop() || watch.watched_ns <= 0) continue;
    const FunctionId host = host_of(function, recording, watches);
    const int64_t busy_ns = host == 0 ? watch.last_ns - watch.first_ns : plain_totals_ns[host];
    const double growth =
        std::clamp(static_cast<double>(busy_ns) / static_cast<double>(watch.watched_ns), 1.0, 1e6);
    found[function] = {std::llround(growth * static_cast<double>(watch.calls)), watch.self_ns / watch.calls,
                       host};
  }
  return found;
}

}  // namespace jitscope::replay
