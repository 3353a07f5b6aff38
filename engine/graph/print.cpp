#include "engine/graph/print.h"

#include <fmt/format.h>

#include "engine/core/overloaded.h"

namespace jitscope {
namespace {

std::string names(const std::vector<ValueId>& values) {
  return values.empty() ? "" : fmt::format(" %{}", fmt::join(values, ", %"));
}

std::string declarations(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> parts;
  for (const ValueId id : values) {
    const Value& value = graph.values[id];
    const std::string shape = value.layout.rank() == 0 ? "" : to_string(value.layout.shape);
    parts.push_back(fmt::format("%{}: {}{}", id, name_of(value.dtype), shape));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(const Graph& graph, const Node& node) {
  using Text = std::string;
  return std::visit(
      Overloaded{
          [](const op::Constant& constant) -> Text { return to_string(constant.value); },
          [](const op::Allocate&) -> Text { return "allocate"; },
          [](const op::Iota& iota) -> Text {
            return "iota " + to_string(iota.start) + " by " + to_string(iota.steps);
          },
          [&](const op::Map& map) -> Text {
            return map.primitive == Primitive::library ? graph.sites[node.site].name
                                                       : Text(name_of(map.primitive));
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
          [](const op::Loop&) -> Text { return "loop"; },
          [](const op::Branch&) -> Text { return "branch"; },
          [](const op::Check&) -> Text { return "check"; },
          [](const op::Callback& callback) -> Text { return fmt::format("callback[{}]", callback.id); },
      },
      node.operation);
}

void print(const Graph& graph, const Region& region, const std::string& indent, std::string& text) {
  if (!region.parameters.empty()) text += indent + "take " + declarations(graph, region.parameters) + "\n";
  for (const Node& node : region.nodes) {
    text += indent;
    if (!node.results.empty()) text += declarations(graph, node.results) + " = ";
    text += describe(graph, node) + names(node.operands);
    if (node.resume) {
      text += fmt::format(" or resume at {}", graph.frame_states[*node.resume].bytecode_offset);
    }
    text += "\n";
    for (const Region& inner : node.regions) print(graph, inner, indent + "  ", text);
  }
  text += indent + "yield" + names(region.results) + "\n";
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text;
  print(graph, graph.body, "", text);
  return text;
}

}  // namespace jitscope
