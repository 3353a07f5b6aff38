#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/core/dtype.h"
#include "engine/core/float_flags.h"
#include "engine/core/layout.h"
#include "engine/core/scalar.h"
#include "engine/graph/primitive.h"

namespace jitscope {

using ValueId = uint32_t;
using SiteId = uint32_t;
using BlockId = uint32_t;
using ExitId = uint32_t;
using Values = std::vector<ValueId>;

/// An array, laid out as NumPy would lay it out. A scalar is a value of rank 0 that nothing stores to.
///
/// A value names memory, not contents: a node reads what its operands hold when its turn comes.
struct Value {
  DType dtype = DType::float64;
  Layout layout;
  /// The value that owns the memory: itself, unless it is a view.
  ValueId root = 0;
  /// A view that Python may not write through.
  bool is_read_only = false;
};

/// One operation of the user's program. Warnings are reported once a site.
struct Site {
  std::string name;  ///< As NumPy's warnings call it: "divide", "reduce", "cast". Empty if it never warns.
  int line = 0;
  uint32_t scope = 0;  ///< Which function the line is in; the front end keeps that list.
  /// What a `with np.errstate` inside the graph ignores there.
  FloatFlags ignored = 0;
};

/// In `rows`, each index names a whole row of values.
enum class SparseFormat : uint8_t { csr, coo, rows };

class Routine;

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
  FoldOrder order;
};
/// Operands have rank 2 or more; the leading axes broadcast.
struct MatMul {
  LibraryFunction function;
};
/// The result is another layout of its operand's memory.
struct View {};
/// Copies operand 1 into operand 0, which it must not overlap. Stores happen in program order.
struct Store {};
/// Reads the memory of operand 0 through `window`, each item moved on by the bytes that operand 1 gives.
struct Gather {
  Layout window;
};

/// Writes operand 1 to the items of operand 0 that a Gather would read, given operand 2, in C order.
struct Scatter {
  Layout window;
};

/// Adds a sparse matrix into operand 0, a matrix whose rows are dense. Its values come next, and then its
/// indices: row starts and columns, rows and columns, or rows alone. It never warns.
struct AddSparse {
  SparseFormat format = SparseFormat::csr;
  /// The sparse matrix first multiplies the last operand, which is in C order.
  bool multiplies = false;
};

/// The running sum or product along one axis.
struct Scan {
  Reduction reduction;
  size_t axis;
};

/// Leaves the graph unless the operand is true. Python then redoes the block, so no check follows a store to
/// memory that is older than its block.
struct Check {
  ExitId exit;
  /// What follows is safe to compute even if it fails, so it may wait until just before such a store.
  bool may_wait = false;
};

/// Calls a routine, which reads its operands and writes the last `written` of them. Calls stay in program
/// order, and none is dropped.
struct Call {
  std::shared_ptr<const Routine> routine;
  size_t written = 0;
  /// Set if the routine may decline. The node is then a check first, and a store afterwards.
  std::optional<ExitId> exit;
};

}  // namespace op

using Operation =
    std::variant<op::Constant, op::Allocate, op::Iota, op::Map, op::Reduce, op::MatMul, op::View, op::Store,
                 op::Gather, op::Scatter, op::AddSparse, op::Scan, op::Check, op::Call>;

struct Node {
  Operation operation;
  Values operands;
  Values results;
  SiteId site = 0;

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  /// Whether it writes to operand 0.
  [[nodiscard]] bool is_store() const {
    return as<op::Store>() != nullptr || as<op::Scatter>() != nullptr || as<op::AddSparse>() != nullptr;
  }
  /// The operands that it writes to.
  [[nodiscard]] std::span<const ValueId> stored_to() const;
  [[nodiscard]] bool has_outside_effect() const;
  /// Where it leaves the graph, if it is a check or a call that may decline.
  [[nodiscard]] std::optional<ExitId> exit() const;
};

/// What a block is given. Scalars are copied. An array hands its memory over, so no two roots ever alias.
struct Carried {
  Values scalars;
  Values arrays;
};

struct Jump {
  BlockId target = 0;
  Carried arguments;
};

struct Branch {
  ValueId condition = 0;
  BlockId if_true = 0;
  BlockId if_false = 0;
};

struct Leave {
  ExitId exit = 0;
};

using Terminator = std::variant<Leave, Jump, Branch>;

/// Nodes in program order. They may use the values of any block that must have run before.
struct Block {
  Carried parameters;
  std::vector<Node> nodes;
  Terminator terminator;
  /// For the head of a loop: where to leave if the program is interrupted.
  std::optional<ExitId> interruption;
  /// Which of the run's counters rises whenever the block runs to its end.
  std::optional<uint32_t> counter;
};

/// A way back to Python: a return, a callback, a graph break or a failed check. The front end knows which.
struct Exit {
  Values live;
  /// For people: "return", "call np.linalg.solve".
  std::string purpose;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Site> sites;
  /// The caller's memory. None that is written overlaps another.
  Values inputs;
  /// Roots whose memory the caller provides, because it will keep them.
  Values outputs;
  /// Whether some array of the caller's is a view that reaches beyond the input that is its root.
  bool has_overlapping_inputs = false;
  /// It starts at the first.
  std::vector<Block> blocks;
  std::vector<Exit> exits;
};

/// Its operations and blocks. Constants are left out, so that a number counts the same as a constant and as
/// an input.
size_t count_nodes(const Graph& graph);
bool can_warn(const Graph& graph, const Node& node);
bool can_warn(const Graph& graph);
bool any_node(const Graph& graph, const std::function<bool(const Node&)>& is_sought);
void append_symbols(const Layout& layout, Values& found);
/// Every value that must exist for it to run, or to leave the graph.
Values values_needed_by(const Graph& graph, const Node& node);
Values values_needed_by(const Graph& graph, const Terminator& terminator);
Values values_needed_by(const Graph& graph, const Exit& exit);
std::vector<BlockId> successors_of(const Block& block);
/// For a jump: each array that takes other memory, and the array that has it before. A parameter takes its
/// argument's, and the arguments take what that leaves over.
std::vector<std::pair<ValueId, ValueId>> memory_moves(const Values& parameters, const Values& arguments);

}  // namespace jitscope
