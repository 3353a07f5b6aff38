#include "engine/python/sampling/graph_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "engine/core/activity.h"
#include "engine/core/overloaded.h"
#include "engine/graph/print.h"
#include "engine/graph/routine.h"
#include "engine/python/sampling/frame_directory.h"

namespace jitscope::python {
namespace {

std::vector<uint32_t> successors_of(const Schedule::Block& block) {
  if (const auto* jump = std::get_if<Jump>(&block.terminator)) return {jump->target};
  if (const auto* branch = std::get_if<Branch>(&block.terminator)) return {branch->if_true, branch->if_false};
  return {};
}

/// The blocks that lie on a way from the head back to it, past no other head. For a loop around others there
/// is no such way, and it gives those before the first of them.
std::set<uint32_t> own_blocks_of_loop(const Schedule& schedule, uint32_t head) {
  std::set<uint32_t> reached{head};
  std::multimap<uint32_t, uint32_t> predecessors;
  for (std::vector<uint32_t> waiting{head}; !waiting.empty();) {
    const uint32_t block = waiting.back();
    waiting.pop_back();
    for (const uint32_t next : successors_of(schedule.blocks[block])) {
      predecessors.emplace(next, block);
      if (!schedule.blocks[next].interruption && reached.insert(next).second) waiting.push_back(next);
    }
  }
  std::set<uint32_t> returning;
  for (std::vector<uint32_t> waiting{head}; !waiting.empty();) {
    const auto [first, end] = predecessors.equal_range(waiting.back());
    waiting.pop_back();
    for (auto each = first; each != end; ++each) {
      if (returning.insert(each->second).second) waiting.push_back(each->second);
    }
  }
  return returning.empty() ? reached : returning;
}

}  // namespace

class GraphMap::Builder {
 public:
  Builder(const Graph& graph, const Schedule& schedule) : graph_(graph), schedule_(schedule) {
    for (const Block& block : graph.blocks) {
      for (const Node& node : block.nodes) {
        const bool computes = node.as<op::View>() == nullptr && node.as<op::Constant>() == nullptr &&
                              node.as<op::Allocate>() == nullptr && !node.operands.empty();
        if (computes) nodes_.emplace(node.site, &node);
      }
    }
  }

  [[nodiscard]] Step of_task(const Task& task) const {
    Step step;
    std::set<SiteId> sites;
    const auto add = [&](SiteId site, double cost) {
      step.costs[place_of(site)] += std::max(cost, 1.0);
      sites.insert(site);
    };
    const auto add_kernel = [&](size_t number) {
      const Kernel& kernel = schedule_.kernels[number];
      for (size_t each = 0; each < kernel.origins.size(); ++each) {
        add(kernel.origins[each].first, kernel.origin_costs[each]);
      }
      return number;
    };
    const std::string name = std::visit(
        Overloaded{
            [&](const task::Launch& launch) { return fmt::format("kernel {}", add_kernel(launch.kernel)); },
            [&](const task::LaunchPair& pair) {
              return fmt::format("kernels {} and {}", add_kernel(pair.first), add_kernel(pair.first + 1));
            },
            [&](const Statement& statement) {
              add(statement.site, statement.estimated_ns());
              return std::string(name_of(statement));
            },
            [&](const HostCall& call) {
              add(call.site, 1);
              return call.routine->name;
            },
            [](const auto&) { return std::string(); }},
        task);
    step.leaf = {.role = StackFrame::Role::kernel, .name = name, .detail = describe_work(sites)};
    return step;
  }

  [[nodiscard]] Step of_loop(uint32_t head) const {
    Step step{{StackFrame::Role::kernel, "scalar loop"}};
    for (const uint32_t block : own_blocks_of_loop(schedule_, head)) {
      for (const Schedule::Step& each : schedule_.blocks[block].steps) {
        if (const auto* statement = std::get_if<Statement>(&each)) {
          step.costs[place_of(statement->site)] += statement->estimated_ns_per_item();
        }
      }
    }
    return step;
  }

 private:
  [[nodiscard]] Place place_of(SiteId site) const {
    return {graph_.sites[site].scope, graph_.sites[site].line};
  }

  /// "multiply, add, sum on float64[1000]"
  [[nodiscard]] std::string describe_work(const std::set<SiteId>& sites) const {
    constexpr size_t most_named = 5;
    std::vector<std::string> ops;
    const Value* largest = nullptr;
    const auto items = [](const Value& value) { return product(value.layout.shape).guess(); };
    for (const SiteId site : sites) {
      for (auto [each, end] = nodes_.equal_range(site); each != end; ++each) {
        const std::string label = describe(graph_, *each->second);
        const std::string op = label.substr(0, label.find_first_of(" ["));
        if (std::ranges::count(ops, op) == 0) ops.push_back(op);
        for (const ValueId operand : each->second->operands) {
          if (largest == nullptr || items(graph_.values[operand]) > items(*largest)) {
            largest = &graph_.values[operand];
          }
        }
      }
    }
    if (largest == nullptr) return "";
    if (ops.size() > most_named) {
      ops.resize(most_named);
      ops.emplace_back("…");
    }
    std::vector<std::string> shape;
    for (const Size& extent : largest->layout.shape) {
      shape.push_back(extent.is_constant() ? std::to_string(extent.value()) : "any");
    }
    return fmt::format("{} on {}[{}]", fmt::join(ops, ", "), name_of(largest->dtype), fmt::join(shape, ", "));
  }

  const Graph& graph_;
  const Schedule& schedule_;
  std::multimap<SiteId, const Node*> nodes_;
};

GraphMap::GraphMap(const CapturedGraph& captured, const Executable& executable, bool is_fused)
    : is_fused_(is_fused) {
  for (const Scope& scope : captured.scopes) {
    functions_.push_back(
        {FrameDirectory::shared().frame_of(to_utf8(scope.name), to_utf8(scope.file), scope.first_line),
         scope.caller});
  }
  const Schedule& schedule = executable.schedule();
  const Builder builder(*captured.graph, schedule);
  // A device's launches do not wait, and a short loop never says where it is, so each is shared out as a
  // whole.
  const bool is_on_a_device = executable.device_plan() != nullptr;
  Step whole{{StackFrame::Role::kernel, is_on_a_device ? "graph on " + captured.device.name() : "graph"}};
  const auto add = [&](uint32_t number, Step step, bool is_part_of_whole) {
    if (step.costs.empty()) return;
    for (const auto& [place, cost] : step.costs) {
      if (is_part_of_whole) whole.costs[place] += cost;
    }
    steps_[number] = std::move(step);
  };
  for (uint32_t task = 0; task < schedule.tasks.size(); ++task) {
    add(ThreadActivity::step_of_task(task), builder.of_task(schedule.tasks[task]), is_on_a_device);
  }
  for (uint32_t head = 0; head < schedule.blocks.size(); ++head) {
    if (schedule.blocks[head].interruption) {
      add(ThreadActivity::step_of_loop(head), builder.of_loop(head), true);
    }
  }
  // What lies between kernels is work for them. A module's first line would say nothing.
  if (whole.costs.empty()) {
    for (const auto& [number, step] : steps_) whole.costs.insert(step.costs.begin(), step.costs.end());
  }
  if (whole.costs.empty()) whole.costs[{0, 0}] = 1;
  steps_[0] = std::move(whole);
}

StackFrame GraphMap::frame_at(Place place) const {
  StackFrame frame = functions_.at(place.first).frame;
  frame.line = place.second > 0 ? place.second : frame.first_line;
  return frame;
}

std::vector<StackFrame> GraphMap::sample(uint32_t number) {
  Step& step = steps_.contains(number) ? steps_[number] : steps_[0];
  double left = 0;
  for (const auto& [place, cost] : step.costs) left += cost;
  // Multiples of the golden ratio fill the range evenly, however few there are.
  left *= std::fmod(++step.turns * std::numbers::phi, 1.0);
  auto chosen = step.costs.begin();
  for (; std::next(chosen) != step.costs.end() && left >= chosen->second; ++chosen) left -= chosen->second;

  std::vector<StackFrame> frames{step.leaf};
  for (std::optional<Place> place = chosen->first; place; place = functions_[place->first].caller) {
    frames.push_back(frame_at(*place));
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace jitscope::python
