#include <algorithm>
#include <span>

#include "engine/core/errors.h"
#include "engine/core/overloaded.h"
#include "engine/graph/passes.h"

namespace jitscope {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), visible_(graph.values.size()) {}

  void check(const Region& region) {
    const std::vector<bool> outside = visible_;
    define(region.parameters);
    for (const Node& node : region.nodes) {
      expect(node.site < graph_.sites.size(), "a node has no site");
      use(values_needed_by(graph_, node));
      for (const Region& inner : node.regions) check(inner);
      check_types(node);
      define(node.results);
    }
    use(region.results);
    visible_ = outside;
  }

 private:
  using Ids = std::span<const ValueId>;

  void define(Ids values) {
    for (const ValueId value : values) {
      expect(!visible_.at(value), "a value is defined twice");
      visible_[value] = true;
    }
  }

  void use(Ids values) const {
    for (const ValueId value : values) expect(visible_.at(value), "a value is used where it is not defined");
  }

  [[nodiscard]] const Value& value(ValueId id) const { return graph_.values[id]; }

  void check_condition(ValueId id) const {
    expect(value(id).dtype == DType::boolean && value(id).layout.rank() == 0,
           "a condition is no bool scalar");
  }

  void check_alike(Ids left, Ids right) const {
    const auto alike = [&](ValueId a, ValueId b) {
      return value(a).dtype == value(b).dtype && value(a).layout == value(b).layout;
    };
    expect(std::ranges::equal(left, right, alike), "a region yields other types than its node expects");
  }

  void check_map(const op::Map& map, Ids operands) const {
    if (map.primitive == Primitive::library) {
      expect(map.function.loop != nullptr, "a library call has no loop");
      return;
    }
    if (map.primitive == Primitive::select) {
      expect(value(operands[0]).dtype == DType::boolean, "select needs a bool condition");
      operands = operands.subspan(1);
    }
    for (const ValueId operand : operands) {
      expect(value(operand).dtype == value(operands[0]).dtype, "a map mixes dtypes");
    }
  }

  void check_loop(const Node& node) const {
    expect(node.regions.size() == 1 && !node.regions[0].results.empty(),
           "a loop needs a body and a condition");
    const Region& body = node.regions[0];
    check_condition(node.operands.at(0));
    check_condition(body.results[0]);
    for (const Ids carried :
         {Ids(node.operands).subspan(1), Ids(body.parameters), Ids(body.results).subspan(1)}) {
      check_alike(carried, node.results);
    }
  }

  void check_types(const Node& node) const {
    const std::vector<ValueId>& operands = node.operands;
    std::visit(
        Overloaded{
            [&](const op::Map& map) { check_map(map, operands); },
            [&](const op::View&) {
              expect(value(node.results[0]).root == value(operands[0]).root, "a view changes its root");
            },
            [&](const op::Store&) {
              expect(value(operands[0]).dtype == value(operands[1]).dtype, "a store converts");
              expect(value(operands[0]).root != value(operands[1]).root, "a store may overlap its source");
            },
            [&](const op::Loop&) { check_loop(node); },
            [&](const op::Branch&) {
              expect(node.regions.size() == 2, "a branch needs two regions");
              check_condition(operands.at(0));
              for (const Region& side : node.regions) check_alike(side.results, node.results);
            },
            [&](const op::Check&) {
              check_condition(operands.at(0));
              expect(node.resume.has_value(), "a check has nowhere to resume");
            },
            [&](const op::Callback&) { expect(node.resume.has_value(), "a callback has nowhere to resume"); },
            [](const auto&) {},
        },
        node.operation);
  }

  const Graph& graph_;
  std::vector<bool> visible_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).check(graph.body); }

}  // namespace jitscope
