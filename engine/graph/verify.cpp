#include <algorithm>
#include <set>
#include <span>

#include "engine/core/errors.h"
#include "engine/core/overloaded.h"
#include "engine/graph/passes.h"

namespace jitscope {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), visible_on_entry_(graph.blocks.size()) {}

  /// A value is visible in a block if every path there defines it, so a block is checked again whenever a new
  /// path shows it less.
  void run() {
    visible_.resize(graph_.values.size());
    define(graph_.inputs);
    reach(0);
    while (!pending_.empty()) {
      const BlockId id = pending_.extract(pending_.begin()).value();
      visible_ = visible_on_entry_[id].value();
      check(graph_.blocks[id]);
      for (const BlockId next : successors_of(graph_.blocks[id])) reach(next);
    }
  }

 private:
  using Ids = std::span<const ValueId>;

  void reach(BlockId id) {
    std::optional<std::vector<bool>>& known = visible_on_entry_.at(id);
    std::vector<bool> common = visible_;
    for (size_t value = 0; known && value < common.size(); ++value) {
      common[value] = common[value] && (*known)[value];
    }
    if (known != common) pending_.insert(id);
    known = std::move(common);
  }

  void check(const Block& block) {
    define(block.parameters.scalars);
    define(block.parameters.arrays);
    if (block.interruption) use(values_needed_by(graph_, graph_.exits.at(*block.interruption)));
    const std::vector<bool> older = visible_;
    bool has_stored = false;
    for (const Node& node : block.nodes) {
      expect(node.site < graph_.sites.size(), "a node has no site");
      use(values_needed_by(graph_, node));
      check_types(node);
      expect(!has_stored || !node.exit(), "a check follows a store");
      has_stored = has_stored || node.has_outside_effect() ||
                   std::ranges::any_of(node.stored_to(), [&](ValueId id) { return older[value(id).root]; });
      define(node.results);
    }
    use(values_needed_by(graph_, block.terminator));
    if (const auto* branch = std::get_if<Branch>(&block.terminator)) check_condition(branch->condition);
    if (const auto* jump = std::get_if<Jump>(&block.terminator)) {
      const Carried& parameters = graph_.blocks.at(jump->target).parameters;
      check_alike(jump->arguments.scalars, parameters.scalars);
      check_alike(jump->arguments.arrays, parameters.arrays);
    }
  }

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

  void check_alike(Ids arguments, Ids parameters) const {
    const auto alike = [&](ValueId a, ValueId b) {
      return value(a).dtype == value(b).dtype && value(a).layout == value(b).layout && value(a).root == a;
    };
    expect(std::ranges::equal(arguments, parameters, alike), "a jump gives other types than its block takes");
  }

  void check_map(const op::Map& map, Ids operands) const {
    if (map.primitive == Primitive::library) {
      expect(map.function.loop != nullptr || !map.function.math_name.empty(),
             "a library call has no function");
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

  void check_types(const Node& node) const {
    const Values& operands = node.operands;
    if (node.is_store()) {
      expect(value(operands[0]).dtype == value(operands[1]).dtype, "a store converts");
      for (const ValueId source : Ids(operands).subspan(1)) {
        expect(value(operands[0]).root != value(source).root, "a store may overlap its source");
      }
    }
    std::visit(Overloaded{
                   [&](const op::Map& map) { check_map(map, operands); },
                   [&](const op::View&) {
                     expect(value(node.results[0]).root == value(operands[0]).root,
                            "a view changes its root");
                   },
                   [&](const op::Check&) { check_condition(operands.at(0)); },
                   [](const auto&) {},
               },
               node.operation);
  }

  const Graph& graph_;
  std::vector<std::optional<std::vector<bool>>> visible_on_entry_;
  std::set<BlockId> pending_;
  std::vector<bool> visible_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace jitscope
