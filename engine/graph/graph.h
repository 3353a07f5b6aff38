#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/dtype.h"
#include "engine/core/layout.h"
#include "engine/core/scalar.h"
#include "engine/graph/primitive.h"

namespace jitscope {

using ValueId = uint32_t;
using SiteId = uint32_t;
using FrameStateId = uint32_t;

/// An array, laid out as NumPy would lay it out. A scalar is a value of rank 0 that nothing stores to.
///
/// A value names memory, not contents: a node reads what its operands hold when its turn comes.
struct Value {
  DType dtype = DType::float64;
  Layout layout;
  /// The value that owns the memory: itself, unless it is a view.
  ValueId root = 0;
};

/// One operation of the user's program. Warnings are reported once a site.
struct Site {
  std::string name;  ///< As NumPy's warnings call it: "divide", "reduce", "cast".
  int line = 0;
  uint32_t scope = 0;  ///< Which function the line is in; the front end keeps that list.
};

/// What CPython needs to carry on from the middle of a function.
struct FrameState {
  /// The frame into which this one was inlined.
  std::optional<FrameStateId> caller;
  uint32_t scope = 0;
  int bytecode_offset = 0;
  /// The front end's recipe for the locals and the stack, and the values that it reads.
  uint32_t recipe = 0;
  std::vector<ValueId> live;
};

namespace op {

struct Constant {
  Scalar value;
};
/// Memory with undefined contents.
struct Allocate {};
/// The int64 array whose item at `index` is `start + dot(index, steps)`.
struct Iota {
  Size start;
  Sizes steps;
};
/// Operands broadcast to the result's shape.
struct Map {
  Primitive primitive;
  LibraryFunction function;
};
/// The result keeps each reduced axis with extent 1.
struct Reduce {
  Reduction reduction;
  Axes axes;
};
/// Operands have rank 2 or more; the leading axes broadcast.
struct MatMul {
  LibraryFunction function;
};
/// The result is another layout of its operand's memory.
struct View {};
/// Copies operand 1 into operand 0, which it must not overlap. Stores happen in program order.
struct Store {};
/// Runs its region while a condition holds. Operands are the first condition and the carried values;
/// the region takes the carried values, and yields the next condition and their next values.
struct Loop {};
/// Runs the first region if the operand is true, else the second. The results are what it yields.
struct Branch {};
/// Leaves the graph through the node's frame state unless the operand is true.
struct Check {};
/// Calls Python in program order. It may read and write any memory that Python can reach.
struct Callback {
  uint32_t id;
};

}  // namespace op

using Operation = std::variant<op::Constant, op::Allocate, op::Iota, op::Map, op::Reduce, op::MatMul,
                               op::View, op::Store, op::Loop, op::Branch, op::Check, op::Callback>;

struct Node;

/// Nodes in program order. They may use the values of enclosing regions.
struct Region {
  std::vector<ValueId> parameters;
  std::vector<Node> nodes;
  std::vector<ValueId> results;
};

struct Node {
  Operation operation;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  SiteId site = 0;
  std::vector<Region> regions;
  /// Where Python resumes if this node fails.
  std::optional<FrameStateId> resume;

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
};

struct Graph {
  std::vector<Value> values;
  std::vector<Site> sites;
  std::vector<FrameState> frame_states;
  /// Its parameters are the caller's arrays; none that is written shares memory with another.
  Region body;
};

/// Subgraphs included.
size_t count_nodes(const Region& region);
bool can_warn(const Graph& graph, const Node& node);
/// Every value that must exist for a node to run or exit, leaving aside its regions.
std::vector<ValueId> values_needed_by(const Graph& graph, const Node& node);

}  // namespace jitscope
