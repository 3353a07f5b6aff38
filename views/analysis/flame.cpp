#include "views/analysis/flame.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "engine/core/cancellation.h"

namespace jitscope::views {
namespace {

using Role = StackFrame::Role;

/// A recursive program has more stacks than a screen has pixels. Those that would make more nodes end early.
constexpr size_t most_nodes = 100'000;

std::string label_of(const StackFrame& frame, const FlameOptions& options) {
  if (frame.role == Role::jitscope) return "jitscope: " + frame.name;
  if (frame.role == Role::library) return storage::describe_library_frame(frame);
  if (frame.role != Role::user) return frame.name;
  const std::string file = frame.file.substr(frame.file.rfind('/') + 1);
  const std::string place = options.splits_lines ? fmt::format("{}:{}", file, frame.line) : file;
  return frame.name == "<module>" ? place : fmt::format("{} ({})", frame.name, place);
}

/// Of each run of library frames, it keeps the first that says what was called.
std::vector<FrameId> folded(const StackTable& stacks, const std::vector<FrameId>& frames) {
  std::vector<FrameId> kept;
  for (const FrameId id : frames) {
    const StackFrame* before = kept.empty() ? nullptr : &stacks.frames[kept.back()];
    const StackFrame& frame = stacks.frames[id];
    if (before != nullptr &&
        (before->is_importing() ? frame.is_line() : before->is_a_way_in() && frame.role == Role::library)) {
      kept.back() = id;
    } else if (before == nullptr || before->role != Role::library || frame.role != Role::library) {
      kept.push_back(id);
    }
  }
  return kept;
}

class FlameBuilder {
 public:
  explicit FlameBuilder(const FlameOptions& options) : options_(options) {}

  void add(size_t run, const storage::Samples& samples, storage::Interval when, const std::stop_token& stop) {
    const StackTable& stacks = *samples.stacks;
    std::vector<uint32_t> labels;
    labels.reserve(stacks.frames.size());
    for (const StackFrame& frame : stacks.frames) labels.push_back(number_of(label_of(frame, options_)));
    std::vector<storage::StackTime> times = storage::times_by_stack(samples, when, options_.thread);
    std::ranges::stable_sort(times, std::greater(), &storage::StackTime::ns);
    for (const storage::StackTime& time : times) {
      check_for_stop(stop);
      if (time.is_idle && !options_.shows_idle) continue;
      std::vector<FrameId> frames = stacks.frames_of(time.stack);
      if (options_.folds_libraries) frames = folded(stacks, frames);
      std::vector<Level> levels;
      for (const FrameId id : frames) {
        const StackFrame* frame = &stacks.frames[id];
        const StackFrame* callers = levels.empty() ? nullptr : levels.back().place;
        levels.push_back({labels[id], frame, frame->role == Role::user ? frame : callers});
      }
      if (options_.is_bottom_up) std::ranges::reverse(levels);
      add_stack(run, levels, time);
    }
  }

  Flame finish() && {
    std::vector<Flame::Node>& nodes = flame_.nodes;
    for (size_t position = nodes.size(); position-- > 0;) {
      Flame::Node& node = nodes[position];
      const Sums& sums = sums_[position];
      node.width_ns += std::ranges::max(sums.self_ns);
      if (position > 0) nodes[node.parent].width_ns += node.width_ns;
      std::ranges::stable_sort(node.children, std::greater(),
                               [&](uint32_t child) { return nodes[child].width_ns; });
      const auto by_time = [](const auto& each) { return each.second; };
      if (!sums.places.empty()) node.place = *std::ranges::max_element(sums.places, {}, by_time)->first;
      if (sums.details.empty()) continue;
      node.detail = std::ranges::max_element(sums.details, {}, by_time)->first;
      node.other_details = sums.details.size() - 1;
    }
    return std::move(flame_);
  }

 private:
  struct Level {
    uint32_t label;
    const StackFrame* frame;
    /// May be null.
    const StackFrame* place;
  };

  struct Sums {
    std::array<int64_t, 2> self_ns{};
    std::map<const StackFrame*, int64_t> places;
    std::map<std::string_view, int64_t> details;
  };

  uint32_t number_of(std::string label) {
    const auto [known, is_new] = label_numbers_.try_emplace(label, labels_.size());
    if (is_new) labels_.push_back(std::move(label));
    return known->second;
  }

  void add_stack(size_t run, const std::vector<Level>& levels, const storage::StackTime& time) {
    std::vector<Flame::Node>& nodes = flame_.nodes;
    uint32_t node = 0;
    nodes[0].times[run][time.kind] += time.ns;
    for (const Level& level : levels) {
      const uint64_t key = uint64_t{node} << 32 | level.label;
      if (nodes.size() >= (run + 1) * most_nodes && !children_.contains(key)) break;
      const auto [child, is_new] = children_.try_emplace(key, nodes.size());
      if (is_new) {
        nodes[node].children.push_back(child->second);
        nodes.push_back({.label = labels_[level.label], .parent = node, .depth = nodes[node].depth + 1});
        sums_.emplace_back();
      }
      node = child->second;
      nodes[node].times[run][time.kind] += time.ns;
      if (level.place != nullptr) sums_[node].places[level.place] += time.ns;
      if (!level.frame->detail.empty()) sums_[node].details[level.frame->detail] += time.ns;
    }
    sums_[node].self_ns[run] += time.ns;
  }

  const FlameOptions& options_;
  Flame flame_;
  std::vector<Sums> sums_{1};
  std::vector<std::string> labels_;
  std::unordered_map<std::string, uint32_t> label_numbers_;
  /// By the parent and the label.
  std::unordered_map<uint64_t, uint32_t> children_;
};

}  // namespace

std::vector<std::string> Flame::path_to(uint32_t node) const {
  std::vector<std::string> path;
  for (; node != 0; node = nodes[node].parent) path.push_back(nodes[node].label);
  std::ranges::reverse(path);
  return path;
}

uint32_t Flame::find(const std::vector<std::string>& path) const {
  uint32_t node = 0;
  for (const std::string& label : path) {
    const std::vector<uint32_t>& children = nodes[node].children;
    const auto found = std::ranges::find(children, label, [&](uint32_t child) { return nodes[child].label; });
    if (found == children.end()) break;
    node = *found;
  }
  return node;
}

Flame flame_of(std::span<const storage::Samples* const> runs, storage::Interval when,
               const FlameOptions& options, const std::stop_token& stop) {
  FlameBuilder builder(options);
  for (size_t run = 0; run < runs.size(); ++run) builder.add(run, *runs[run], when, stop);
  Flame flame = std::move(builder).finish();
  flame.is_comparison = runs.size() > 1;
  return flame;
}

}  // namespace jitscope::views
