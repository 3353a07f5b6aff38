#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/core/math_rules.h"
#include "engine/graph/bounds.h"
#include "engine/graph/graph.h"
#include "engine/reasons/reason.h"

namespace jitscope {

/// Appends nodes to a graph and infers their layouts. Throws Unsupported where NumPy would raise, and adds a
/// check where only the run can tell.
class Builder {
 public:
  static constexpr size_t most_nodes = 10'000;

  /// Gives the exit that a check will take, having called `split_block` if `has_stored`.
  std::function<ExitId(const Reason& failure)> exit_for_check;
  Math math = Math::exact;
  /// On a GPU, an index for each item costs less than another pass over memory.
  bool prefers_gathers = false;
  SumCuts sum_cuts = SumCuts::unknown;

  /// References stay valid while the builder lives.
  const Value& operator[](ValueId id) const { return values_[id]; }
  [[nodiscard]] DType dtype(ValueId id) const { return values_[id].dtype; }
  [[nodiscard]] const Layout& layout(ValueId id) const { return values_[id].layout; }
  [[nodiscard]] const Sizes& shape(ValueId id) const { return values_[id].layout.shape; }
  [[nodiscard]] size_t rank(ValueId id) const { return shape(id).size(); }
  [[nodiscard]] std::optional<Scalar> constant_of(ValueId id) const;
  /// The layout that NumPy gives the result of a ufunc on these operands.
  [[nodiscard]] Layout result_layout(const Values& operands, DType dtype) const;
  /// Whether a store so far has written the memory that `root` owns.
  [[nodiscard]] bool is_written(ValueId root) const { return written_[root]; }
  /// Whether this block computes it, so that what reads it could fuse with that.
  [[nodiscard]] bool is_made_here(ValueId id) const { return homes_[values_[id].root] == block_; }

  /// False only where the op that made it shows that no item is -0.0.
  [[nodiscard]] bool may_hold_negative_zero(ValueId id) const {
    return !lack_negative_zero_.contains(values_[id].root) || written_[values_[id].root] ||
           homes_[values_[id].root] != block_;
  }
  [[nodiscard]] Site site() const { return graph_.sites.empty() ? Site{} : graph_.sites.back(); }
  /// Later nodes belong to this operation of the user's program.
  void begin_site(Site site);
  /// The same line, another operation: NumPy's `mean` warns as "reduce", then as "divide".
  void begin_step(std::string name);

  ValueId input(DType dtype, Layout layout);
  /// An input that lies in the memory of another.
  ValueId input_within(ValueId root, Layout layout);
  ValueId constant(Scalar value);
  ValueId number(DType dtype, double value) { return constant(Scalar::of(dtype, value)); }
  ValueId allocate(DType dtype, const Sizes& shape, const Axes& order);
  ValueId iota(const Sizes& shape, Size start, Sizes steps, const Axes& order);
  ValueId map(Primitive primitive, const Values& operands);
  ValueId call(const LibraryFunction& function, const Values& operands, DType result);
  /// Gives `value` itself if it already has the dtype.
  ValueId cast(ValueId value, DType dtype);
  /// A new array, into which `value` is broadcast.
  ValueId copy(ValueId value, Layout dense);
  ValueId copy(ValueId value);
  ValueId reduce(Reduction reduction, ValueId value, const Axes& axes, FoldOrder order = {});
  /// `dense` lays out the result.
  ValueId scan(Reduction reduction, ValueId value, size_t axis, Layout dense);
  ValueId matmul(const LibraryFunction& function, ValueId left, ValueId right);
  ValueId view(ValueId value, Layout layout) { return view(value, std::move(layout), dtype(value)); }
  /// Reads the same bytes as another dtype, as `z.real` does.
  ValueId view(ValueId value, Layout layout, DType dtype);
  /// So are the views that are taken of it later.
  void make_read_only(ValueId view) { values_[view].is_read_only = true; }
  /// Casts and broadcasts `value`, and behaves as if it were read whole before any item is written.
  void store(ValueId destination, ValueId value);
  /// See op::Gather. The offsets must have been checked.
  ValueId gather(ValueId source, Layout window, ValueId offsets, const Axes& order);
  void scatter(ValueId destination, Layout window, ValueId offsets, ValueId value);
  /// `sources` are the operands after the first.
  void add_sparse(op::AddSparse how, ValueId destination, Values sources);
  /// See op::Call. `failure` is empty for a routine that never declines.
  void call_routine(std::shared_ptr<const Routine> routine, Values read, const Values& written,
                    const Reason& failure = {});
  /// `value`, with its extents checked to be those of `shape` wherever only the run can tell.
  ValueId conform(ValueId value, const Sizes& shape);

  // Scalars that nothing will write to. Equal ones may share a value, and known answers are constants.

  ValueId integer(const Size& size);
  [[nodiscard]] Size size_of(ValueId int64_scalar) const;
  [[nodiscard]] Bounds bounds(const Size& size) const;
  /// For a value that has just been defined.
  void set_bounds(ValueId int64_scalar, Bounds bounds) { bounds_[int64_scalar] = bounds; }
  /// The same number, of which what follows may assume more.
  Size assume(const Size& size, Bounds known);
  ValueId scalar(Primitive primitive, const Values& operands);
  /// `primitive` is one of the four comparisons.
  ValueId compare(Primitive primitive, const Size& left, const Size& right);
  Size choose(ValueId condition, const Size& if_true, const Size& if_false);
  Size larger(const Size& left, const Size& right);
  Size smaller(const Size& left, const Size& right);
  /// Counting a mask again, with no store in between, gives the same symbol, so the two selections fuse.
  Size count_true(ValueId mask);
  /// Python carries on unless the condition holds. Throws Unsupported if it never does.
  void check(ValueId condition, const Reason& failure, bool may_wait = false);
  /// The exit of a check that comes next.
  ExitId exit_for(const Reason& failure);
  /// `check`, for every item of an array.
  void check_all(ValueId truths, const Reason& failure, bool may_wait = false);

  // Control flow.

  [[nodiscard]] BlockId block() const { return block_; }
  BlockId new_block();
  void enter(BlockId block);
  ValueId scalar_parameter(BlockId block, DType dtype);
  ValueId array_parameter(BlockId block, ValueId like);
  void end_block(Terminator terminator) { graph_.blocks[block_].terminator = std::move(terminator); }
  [[nodiscard]] bool is_loop(BlockId block) const { return graph_.blocks[block].interruption.has_value(); }
  void mark_as_loop(BlockId block, ExitId interruption) { graph_.blocks[block].interruption = interruption; }
  ExitId add_exit(Exit exit);
  /// Starts something that `roll_back` takes out whole, and that `split_block` keeps together.
  void mark() { mark_ = graph_.blocks[block_].nodes.size(); }
  /// Keeps that many nodes after the mark.
  void roll_back(size_t kept = 0);
  [[nodiscard]] std::span<const Node> nodes_since_mark() const {
    return std::span(graph_.blocks[block_].nodes).subspan(mark_);
  }
  /// Whether anything after the mark computes.
  [[nodiscard]] bool has_worked_since_mark() const;
  [[nodiscard]] size_t node_count() const { return node_count_; }
  /// Whether this block has written memory that is older than itself.
  [[nodiscard]] bool has_stored() const { return has_stored_; }
  /// Moves what follows the mark to a new block.
  void split_block();

  Graph finish();

 private:
  ValueId new_value(DType dtype, Layout layout);
  void append(Operation operation, Values operands, Values results);
  ValueId produce(Operation operation, Values operands, DType dtype, Layout layout);
  ValueId produce_map(op::Map map, Values operands, DType result);
  [[nodiscard]] Sizes common_shape(const Values& operands) const;
  [[nodiscard]] bool may_give_negative_zero(const Operation& operation, const Values& operands) const;
  void note_store(ValueId destination);
  void note_stores_of(const Node& node);
  std::optional<ValueId> fold(Primitive primitive, const Values& operands);
  void forget_shared_scalars();

  Graph graph_{.blocks = std::vector<Block>(1)};
  BlockId block_ = 0;
  size_t mark_ = 0;
  bool has_stored_ = false;
  size_t node_count_ = 0;
  std::deque<Value> values_;
  std::vector<bool> written_;
  /// The block that defines each value; none for an input or a parameter.
  std::vector<std::optional<BlockId>> homes_;
  std::unordered_map<ValueId, Scalar> constants_;
  std::unordered_map<ValueId, Size> polynomials_;
  std::unordered_map<ValueId, Bounds> bounds_;
  std::set<ValueId> lack_negative_zero_;
  /// These hold only until another path could join, or work is rolled back.
  std::vector<std::pair<Size, ValueId>> shared_integers_;
  std::map<std::pair<Primitive, Values>, ValueId> shared_scalars_;
  std::set<ValueId> checked_;
  std::map<std::tuple<ValueId, Sizes, Sizes, Size>, Size> counts_;
};

}  // namespace jitscope
