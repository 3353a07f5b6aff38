#include "engine/replay/overlap.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace jitscope::replay {

int64_t shift_of_the_whole(std::span<const Recording::Process> processes,
                           std::span<const int64_t> shifts_ns) {
  if (processes.size() == 1) return shifts_ns[0];
  double whole_ns = 0;
  for (const bool are_children : {false, true}) {
    std::vector<std::pair<double, double>> lives;
    double shift_ns = 0;
    for (size_t each = 0; each < processes.size(); ++each) {
      if (processes[each].is_child != are_children) continue;
      lives.emplace_back(processes[each].start_ns, processes[each].duration_ns);
      shift_ns += static_cast<double>(shifts_ns[each]);
    }
    std::ranges::sort(lives);
    double lived_ns = 0;
    double covered_ns = 0;
    double reached_ns = -HUGE_VAL;
    for (const auto& [start_ns, duration_ns] : lives) {
      lived_ns += duration_ns;
      covered_ns += std::max(0.0, start_ns + duration_ns - std::max(start_ns, reached_ns));
      reached_ns = std::max(reached_ns, start_ns + duration_ns);
    }
    whole_ns += lived_ns > 0 ? shift_ns * covered_ns / lived_ns : shift_ns;
  }
  return std::llround(whole_ns);
}

}  // namespace jitscope::replay
