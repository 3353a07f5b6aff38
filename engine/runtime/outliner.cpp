#include "engine/runtime/outliner.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/hardware.h"
#include "engine/core/overloaded.h"
#include "engine/graph/print.h"
#include "engine/graph/routine.h"
#include "engine/kernel/task_work.h"
#include "engine/runtime/device/device_plan.h"

namespace jitscope {
namespace {

using Kind = Outline::Node::Kind;

class Outliner {
 public:
  Outliner(const Graph& graph, const GraphNames& names) : graph_(graph), names_(names) {}

  void add_tasks(const Executable& executable) {
    const Schedule& schedule = executable.schedule();
    for (uint32_t number = 0; number < schedule.tasks.size(); ++number) {
      const auto claim = [&](size_t kernel) {
        for (const auto& origin : schedule.kernels[kernel].origins) task_of_.emplace(origin, number);
        return kernel;
      };
      const std::string name = std::visit(
          Overloaded{
              [&](const task::Launch& launch) { return fmt::format("kernel {}", claim(launch.kernel)); },
              [&](const task::LaunchPair& pair) {
                return fmt::format("kernels {} and {}", claim(pair.first), claim(pair.first + 1));
              },
              [&](const Statement& product) {
                task_of_.emplace(std::pair(product.site, product.origin), number);
                return std::string(name_of(product));
              },
              [&](const HostCall& call) {
                for (const BufferId written : call.written) {
                  task_of_.emplace(std::pair(call.site, written), number);
                }
                return call.routine->name;
              },
              [](const auto&) { return std::string(); },
          },
          schedule.tasks[number]);
      if (name.empty()) continue;
      Outline::Task& task = add_task(number, name, executable.describe(schedule.tasks[number]));
      const auto [first, count] = kernels_of(schedule.tasks[number]);
      for (size_t kernel = first; kernel < first + count; ++kernel) {
        if (executable.device_plan() != nullptr) {
          task.source += executable.device_plan()->source_of(kernel);
        } else {
          task.machine_code += executable.cpu_program()->machine_code(kernel);
        }
      }
    }
    if (executable.cpu_program() == nullptr || executable.describe_control().empty()) return;
    add_task(schedule.tasks.size(), "control code", executable.describe_control()).machine_code =
        executable.cpu_program()->machine_code_of_control();
  }

  Outline run() && {
    for (const ValueId input : graph_.inputs) {
      const auto named = names_.inputs.find(input);
      add_input(input, named == names_.inputs.end() ? "input" : named->second);
    }
    for (const Block& block : graph_.blocks) {
      for (const Values* carried : {&block.parameters.scalars, &block.parameters.arrays}) {
        for (const ValueId parameter : *carried) add_input(parameter, "carried");
      }
      for (const Node& node : block.nodes) add(node);
      add(block.terminator);
      ++block_;
    }
    return std::move(outline_);
  }

 private:
  Outline::Task& add_task(uint32_t number, std::string name, std::string code) {
    return outline_.tasks.emplace_back(
        Outline::Task{number, std::move(name), std::move(code), "", std::string(architecture_name)});
  }

  Outline::Node& add_row(Kind kind, std::string label, const Values& operands) {
    Outline::Node row{.kind = kind, .block = block_, .label = std::move(label)};
    for (const ValueId operand : operands) {
      if (const auto constant = constants_.find(operand); constant != constants_.end()) {
        row.label += " " + constant->second;
      } else if (const auto maker = makers_.find(operand); maker != makers_.end()) {
        // Reading memory also means reading what was last stored to it.
        const auto store = last_stores_.find(graph_.values[operand].root);
        const bool is_newer = store != last_stores_.end() && store->second > maker->second;
        row.operands.push_back(is_newer ? store->second : maker->second);
      }
    }
    return outline_.nodes.emplace_back(std::move(row));
  }

  void add_input(ValueId value, std::string label) {
    add_row(Kind::input, std::move(label), {}).type = describe(graph_.values[value]);
    makers_[value] = outline_.nodes.size() - 1;
  }

  void add(const Node& node) {
    std::string label = describe(graph_, node);
    if (node.as<op::Constant>() != nullptr) {
      constants_[node.results[0]] = std::move(label);
      return;
    }
    Outline::Node& row =
        add_row(Kind::operation, node.as<op::View>() != nullptr ? "view" : label, node.operands);
    const Site& site = graph_.sites[node.site];
    row.line = site.line;
    if (site.scope < names_.files.size()) row.file = names_.files[site.scope];
    if (node.results.empty() && node.stored_to().empty()) return;
    const ValueId written = node.results.empty() ? node.stored_to().front() : node.results[0];
    const ValueId root = graph_.values[written].root;
    row.type = describe(graph_.values[written]);
    for (const ValueId each : node.stored_to()) {
      last_stores_[graph_.values[each].root] = outline_.nodes.size() - 1;
    }
    if (!node.results.empty()) makers_[written] = outline_.nodes.size() - 1;
    const bool computes = node.as<op::View>() == nullptr && node.as<op::Allocate>() == nullptr;
    if (const auto task = task_of_.find({node.site, root}); computes && task != task_of_.end()) {
      row.task = task->second;
    }
  }

  void add(const Terminator& terminator) {
    if (const auto* leave = std::get_if<Leave>(&terminator)) {
      add_row(Kind::control, graph_.exits[leave->exit].purpose, graph_.exits[leave->exit].live);
    } else if (const auto* branch = std::get_if<Branch>(&terminator)) {
      add_row(Kind::control, fmt::format("block {} if true, else {}", branch->if_true, branch->if_false),
              {branch->condition});
    } else {
      const auto& jump = std::get<Jump>(terminator);
      Values carried = jump.arguments.scalars;
      std::ranges::copy(jump.arguments.arrays, std::back_inserter(carried));
      std::erase_if(carried, [&](ValueId value) { return constants_.contains(value); });
      add_row(Kind::control, fmt::format("go to block {}", jump.target), carried);
    }
  }

  const Graph& graph_;
  const GraphNames& names_;
  Outline outline_;
  uint32_t block_ = 0;
  std::map<ValueId, std::string> constants_;
  /// Positions in the outline.
  std::map<ValueId, uint32_t> makers_;
  std::map<ValueId, uint32_t> last_stores_;
  std::map<std::pair<SiteId, BufferId>, uint32_t> task_of_;
};

}  // namespace

Outline outline_of(const Graph& graph, const GraphNames& names, const Executable* executable) {
  Outliner outliner(graph, names);
  if (executable != nullptr) outliner.add_tasks(*executable);
  return std::move(outliner).run();
}

}  // namespace jitscope
