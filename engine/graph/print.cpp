#include "engine/graph/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/overloaded.h"
#include "engine/graph/routine.h"

namespace jitscope {
namespace {

std::string names(const std::vector<ValueId>& values) {
  return values.empty() ? "" : fmt::format(" %{}", fmt::join(values, ", %"));
}

std::string declarations(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const ValueId id : values) parts.push_back(fmt::format("%{}: {}", id, describe(graph.values[id])));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Values all_of(const Carried& carried) {
  Values values = carried.scalars;
  values.insert(values.end(), carried.arrays.begin(), carried.arrays.end());
  return values;
}

std::string describe_ending(const Graph& graph, const Terminator& terminator) {
  return std::visit(Overloaded{
                        [&](const Leave& leave) {
                          return graph.exits[leave.exit].purpose + names(graph.exits[leave.exit].live);
                        },
                        [](const Jump& jump) {
                          return fmt::format("go to block {}{}", jump.target, names(all_of(jump.arguments)));
                        },
                        [](const Branch& branch) {
                          return fmt::format("if %{} go to block {}, else {}", branch.condition,
                                             branch.if_true, branch.if_false);
                        },
                    },
                    terminator);
}

}  // namespace

std::string describe(const Value& value) {
  return std::string(name_of(value.dtype)) + (value.layout.rank() == 0 ? "" : to_string(value.layout.shape));
}

std::string describe(const Graph& graph, const Node& node) {
  using Text = std::string;
  return std::visit(
      Overloaded{
          [](const op::Constant& constant) -> Text { return to_string(constant.value); },
          [](const op::Allocate&) -> Text { return "allocate"; },
          [](const op::Iota& iota) -> Text {
            if (iota.steps.empty()) return to_string(iota.start);
            return "iota " + to_string(iota.start) + " by " + to_string(iota.steps);
          },
          [&](const op::Map& map) -> Text {
            if (map.primitive != Primitive::library) return Text(name_of(map.primitive));
            return map.function.loop == nullptr ? Text(map.function.math_name) : graph.sites[node.site].name;
          },
          [](const op::Reduce& reduce) -> Text {
            return fmt::format("{}[axes {}]", name_of(reduce.reduction), fmt::join(reduce.axes, ", "));
          },
          [](const op::MatMul&) -> Text { return "matmul"; },
          [&](const op::View&) -> Text {
            const Layout& layout = graph.values[node.results[0]].layout;
            return fmt::format("view[offset {}, strides {}]", to_string(layout.offset),
                               to_string(layout.strides));
          },
          [](const op::Store&) -> Text { return "store"; },
          [](const op::Gather&) -> Text { return "gather"; },
          [](const op::Scatter&) -> Text { return "scatter"; },
          [](const op::AddSparse& add) -> Text {
            return add.multiplies ? "add sparse product" : "add sparse";
          },
          [](const op::Scan& scan) -> Text {
            return fmt::format("running {}[axis {}]", name_of(scan.reduction), scan.axis);
          },
          [](const op::Call& call) -> Text { return call.routine->name; },
          [&](const op::Check& check) -> Text { return "check[or " + graph.exits[check.exit].purpose + "]"; },
      },
      node.operation);
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (size_t id = 0; id < graph.blocks.size(); ++id) {
    const Block& block = graph.blocks[id];
    const std::string indent = id == 0 ? "" : "  ";
    if (id > 0) text += fmt::format("block {}{}:\n", id, block.interruption ? ", a loop" : "");
    const Values parameters = id == 0 ? graph.inputs : all_of(block.parameters);
    if (!parameters.empty()) text += indent + "take " + declarations(graph, parameters) + "\n";
    for (const Node& node : block.nodes) {
      text += indent;
      if (!node.results.empty()) text += declarations(graph, node.results) + " = ";
      text += describe(graph, node) + names(node.operands) + "\n";
    }
    text += indent + describe_ending(graph, block.terminator) + "\n";
  }
  return text;
}

}  // namespace jitscope
