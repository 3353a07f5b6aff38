#include "storage/analysis/time_use.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace jitscope::storage {
namespace {

/// What the line at the top of `line` had called when `stack` was sampled, and on which arrays.
std::pair<std::string, std::string> callee_of(const StackTable& stacks, StackId stack, StackId line) {
  const StackFrame& leaf = stacks.leaf(stack);
  const StackFrame* callee = &leaf;
  const StackFrame* module = nullptr;
  for (StackId each = stack; each != line; each = stacks.nodes[each].parent) {
    const StackFrame& frame = stacks.leaf(each);
    if (!frame.is_a_way_in() || !callee->is_line()) callee = &frame;
    if (frame.name == "<module>") module = &frame;
  }
  if (module != nullptr) return {describe_library_frame(*module), ""};
  switch (callee->role) {
    case StackFrame::Role::kernel:
      if (callee->detail.starts_with(callee->name)) return {callee->detail, ""};
      return {callee->name + (callee->detail.empty() ? "" : ": " + callee->detail), ""};
    case StackFrame::Role::operation: return {callee->name, callee->detail};
    default: break;
  }
  // Where NumPy's Python only wraps a call into its C, the arrays down there are the caller's.
  return {describe_library_frame(*callee), leaf.is_call() && callee->package == "numpy" ? leaf.detail : ""};
}

/// With the arrays that took longest, if they stand for much of its time.
std::pair<std::string, int64_t> describe_callee(const std::string& name,
                                                const std::map<std::string, int64_t>& by_arrays) {
  int64_t total_ns = 0;
  int64_t with_arrays_ns = 0;
  std::pair<std::string, int64_t> longest;
  for (const auto& [arrays, duration_ns] : by_arrays) {
    total_ns += duration_ns;
    if (arrays.empty()) continue;
    with_arrays_ns += duration_ns;
    if (duration_ns > longest.second) longest = {arrays, duration_ns};
  }
  if (3 * with_arrays_ns < total_ns) return {name, total_ns};
  const bool has_others = 5 * longest.second < 4 * with_arrays_ns;
  return {fmt::format("{} on {}{}", name, longest.first, has_others ? " and others" : ""), total_ns};
}

}  // namespace

KindTimes& KindTimes::operator+=(const KindTimes& other) {
  std::ranges::transform(ns, other.ns, ns.begin(), std::plus());
  return *this;
}

int64_t KindTimes::total() const { return std::accumulate(ns.begin(), ns.end(), int64_t{0}); }

TimeKind KindTimes::largest() const {
  return static_cast<TimeKind>(std::ranges::max_element(ns) - ns.begin());
}

std::string_view title_of(TimeKind kind) {
  constexpr std::array<std::string_view, time_kind_names.size()> titles{
      "your Python", "library Python", "NumPy and native code", "compiled graphs",
      "imports",     "waiting",        "jitscope itself",       "not sampled"};
  return titles[static_cast<size_t>(kind)];
}

KindTimes breakdown_of(const Samples& samples, const SessionInfo& info, Interval when) {
  const ProcessInfo first = info.processes.empty() ? ProcessInfo{} : info.processes.front();
  const int64_t run_end_ns = first.start_ns + std::max<int64_t>(0, first.duration_ns);
  when = {std::clamp(when.begin_ns, first.start_ns, run_end_ns),
          std::clamp(when.end_ns, first.start_ns, run_end_ns)};
  const auto main = samples.main_threads.find(first.id);
  KindTimes times;
  int64_t sampled_until_ns = first.start_ns;
  if (main != samples.main_threads.end()) {
    samples.for_each_in(when,
                        [&](const Samples::Block& block, const StackSample& sample, int64_t duration_ns) {
                          if (block.process == first.id && sample.thread == main->second) {
                            times[sample.kind] += duration_ns;
                          }
                        });
    for (const auto& block : samples.blocks) {
      if (block->process == first.id) sampled_until_ns = block->end_ns;
    }
    // The sampler stops first, and then the recorder closes the session.
    if (first.complete && first.dropped == 0) {
      times[TimeKind::jitscope] +=
          std::max<int64_t>(0, when.end_ns - std::max(sampled_until_ns, when.begin_ns));
    }
  }
  times[TimeKind::unsampled] = std::max<int64_t>(0, when.end_ns - when.begin_ns - times.total());
  return times;
}

std::map<ThreadKey, KindTimes> times_by_thread(const Samples& samples, Interval when) {
  std::map<ThreadKey, KindTimes> times;
  samples.for_each_in(when, [&](const Samples::Block& block, const StackSample& sample, int64_t duration_ns) {
    times[{block.process, sample.thread}][sample.kind] += duration_ns;
  });
  return times;
}

std::vector<StackTime> times_by_stack(const Samples& samples, Interval when,
                                      std::optional<ThreadKey> thread) {
  std::vector<StackTime> times;
  // Each stack's entries form a list, since most stacks are of one kind. These are positions plus one.
  std::vector<uint32_t> firsts(samples.stacks->nodes.size());
  std::vector<uint32_t> nexts;
  samples.for_each_in(when, [&](const Samples::Block& block, const StackSample& sample, int64_t duration_ns) {
    const ThreadKey own{block.process, sample.thread};
    if (thread && own != *thread) return;
    const bool is_idle = sample.kind == TimeKind::waiting && !samples.is_main(own);
    uint32_t found = firsts[sample.stack];
    while (found != 0 && (times[found - 1].kind != sample.kind || times[found - 1].is_idle != is_idle)) {
      found = nexts[found - 1];
    }
    if (found == 0) {
      times.push_back({sample.stack, sample.kind, is_idle});
      found = times.size();
      nexts.push_back(std::exchange(firsts[sample.stack], found));
    }
    times[found - 1].ns += duration_ns;
  });
  return times;
}

std::string describe_library_frame(const StackFrame& frame) {
  const std::string& package = frame.package;
  if (frame.is_importing()) return "import";
  if (package.empty()) return frame.name == "<module>" ? "exec" : frame.name;
  return frame.name == "<module>" ? "import " + package : fmt::format("{}: {}", package, frame.name);
}

std::string LineTime::describe() const {
  KindTimes heat = times;
  heat[TimeKind::waiting] -= idle_ns;
  const TimeKind kind = heat.largest();
  if (callees.empty() || callees[0].second * 5 < heat_ns()) return std::string(title_of(kind));
  return kind == TimeKind::waiting ? "waiting in " + callees[0].first : callees[0].first;
}

std::vector<LineTime> times_by_line(const StackTable& stacks, const std::vector<StackTime>& times) {
  struct Sum {
    LineTime line;
    std::map<std::string, std::map<std::string, int64_t>> callees;
  };
  std::map<std::pair<std::string_view, int>, Sum> sums;
  std::vector<Sum*> by_frame(stacks.frames.size());
  // A recursive program has a great many stacks, and few ways in which they end.
  std::map<std::vector<FrameId>, int64_t*> by_ending;
  std::vector<FrameId> ending;
  for (const StackTime& time : times) {
    const StackId line = stacks.up_to_user_line(time.stack);
    if (line == empty_stack || time.kind == TimeKind::jitscope) continue;
    const StackFrame& frame = stacks.leaf(line);
    Sum*& sum = by_frame[stacks.nodes[line].frame];
    if (sum == nullptr) sum = &sums[{frame.file, frame.line}];
    // A comprehension or a lambda shares its line with the function around it.
    if (sum->line.file.empty() || (frame.first_line < sum->line.first_line && frame.name != "<module>")) {
      std::tie(sum->line.file, sum->line.line, sum->line.function, sum->line.first_line) =
          std::tie(frame.file, frame.line, frame.name, frame.first_line);
    }
    sum->line.times[time.kind] += time.ns;
    if (time.is_idle) sum->line.idle_ns += time.ns;
    if (line == time.stack || time.is_idle) continue;
    ending.assign(1, stacks.nodes[line].frame);
    for (StackId each = time.stack; each != line; each = stacks.nodes[each].parent) {
      ending.push_back(stacks.nodes[each].frame);
    }
    int64_t*& callee_ns = by_ending[ending];
    if (callee_ns == nullptr) {
      const auto [name, arrays] = callee_of(stacks, time.stack, line);
      callee_ns = &sum->callees[name][arrays];
    }
    *callee_ns += time.ns;
  }
  std::vector<LineTime> lines;
  for (auto& [place, sum] : sums) {
    for (const auto& [name, by_arrays] : sum.callees) {
      sum.line.callees.push_back(describe_callee(name, by_arrays));
    }
    std::ranges::stable_sort(sum.line.callees, std::greater(), &std::pair<std::string, int64_t>::second);
    lines.push_back(std::move(sum.line));
  }
  std::ranges::stable_sort(lines, std::greater(), &LineTime::heat_ns);
  return lines;
}

}  // namespace jitscope::storage
