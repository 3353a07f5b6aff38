#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/graph/graph.h"

namespace jitscope {

using Values = std::vector<ValueId>;

/// Appends nodes to a graph and infers their layouts. Throws Unsupported where NumPy would raise.
class Builder {
 public:
  static constexpr size_t most_nodes = 10'000;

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

  /// Later nodes belong to this operation of the user's program.
  void begin_site(Site site);
  /// The same line, another operation: NumPy's `mean` warns as "reduce", then as "divide".
  void begin_step(std::string name);

  ValueId input(DType dtype, Layout layout);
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
  ValueId reduce(Reduction reduction, ValueId value, const Axes& axes);
  ValueId matmul(const LibraryFunction& function, ValueId left, ValueId right);
  ValueId view(ValueId value, Layout layout) { return view(value, std::move(layout), dtype(value)); }
  /// Reads the same bytes as another dtype, as `z.real` does.
  ValueId view(ValueId value, Layout layout, DType dtype);
  /// Casts and broadcasts `value`, and behaves as if it were read whole before any item is written.
  void store(ValueId destination, ValueId value);

  /// `body` takes the carried values, and returns the next condition followed by their next values.
  Values loop(ValueId condition, const Values& carried, const std::function<Values(const Values&)>& body);
  Values branch(ValueId condition, const std::function<Values()>& if_true,
                const std::function<Values()>& if_false);
  FrameStateId frame_state(FrameState state);
  void check(ValueId condition, FrameStateId resume);
  Values callback(uint32_t id, const Values& operands, const std::vector<Value>& results,
                  FrameStateId resume);

  Graph finish(Values results);

 private:
  ValueId new_value(DType dtype, Layout layout);
  Values values_like(const Values& examples);
  Region build_region(const Values& parameters, const std::function<Values()>& fill);
  Node& append(Operation operation, Values operands, Values results);
  ValueId produce(Operation operation, Values operands, DType dtype, Layout layout);

  Graph graph_;
  Region* region_ = &graph_.body;
  size_t node_count_ = 0;
  std::deque<Value> values_;
  std::vector<bool> written_;
  std::unordered_map<ValueId, Scalar> constants_;
};

}  // namespace jitscope
