#include "engine/graph/builder.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"

namespace jitscope {

std::optional<Scalar> Builder::constant_of(ValueId id) const {
  const auto found = constants_.find(id);
  return found == constants_.end() ? std::nullopt : std::optional(found->second);
}

Layout Builder::result_layout(const Values& operands, DType dtype) const {
  Sizes result_shape;
  std::vector<Layout> layouts;
  for (const ValueId operand : operands) {
    result_shape = broadcast_shapes(result_shape, shape(operand));
    layouts.push_back(layout(operand));
  }
  return dense_layout(result_shape, item_bytes(dtype), iteration_order(layouts, result_shape));
}

void Builder::begin_site(Site site) { graph_.sites.push_back(std::move(site)); }

void Builder::begin_step(std::string name) {
  Site site = graph_.sites.empty() ? Site{} : graph_.sites.back();
  site.name = std::move(name);
  begin_site(std::move(site));
}

ValueId Builder::new_value(DType dtype, Layout layout) {
  const auto id = static_cast<ValueId>(values_.size());
  values_.push_back({dtype, std::move(layout), id});
  written_.push_back(false);
  return id;
}

Node& Builder::append(Operation operation, Values operands, Values results) {
  if (++node_count_ > most_nodes) {
    throw Unsupported("the graph has over " + std::to_string(most_nodes) + " nodes");
  }
  if (graph_.sites.empty()) begin_site({});
  return region_->nodes.emplace_back(Node{.operation = std::move(operation),
                                          .operands = std::move(operands),
                                          .results = std::move(results),
                                          .site = static_cast<SiteId>(graph_.sites.size() - 1)});
}

ValueId Builder::produce(Operation operation, Values operands, DType dtype, Layout layout) {
  const ValueId result = new_value(dtype, std::move(layout));
  append(std::move(operation), std::move(operands), {result});
  return result;
}

ValueId Builder::input(DType dtype, Layout layout) {
  return graph_.body.parameters.emplace_back(new_value(dtype, std::move(layout)));
}

ValueId Builder::constant(Scalar value) {
  const ValueId result = produce(op::Constant{value}, {}, value.dtype, {});
  constants_.emplace(result, value);
  return result;
}

ValueId Builder::allocate(DType dtype, const Sizes& shape, const Axes& order) {
  return produce(op::Allocate{}, {}, dtype, dense_layout(shape, item_bytes(dtype), order));
}

ValueId Builder::iota(const Sizes& shape, Size start, Sizes steps, const Axes& order) {
  return produce(op::Iota{std::move(start), std::move(steps)}, {}, DType::int64,
                 dense_layout(shape, item_bytes(DType::int64), order));
}

ValueId Builder::map(Primitive primitive, const Values& operands) {
  const DType result = result_dtype(primitive, dtype(operands.back()));
  return produce(op::Map{primitive, {}}, operands, result, result_layout(operands, result));
}

ValueId Builder::call(const LibraryFunction& function, const Values& operands, DType result) {
  return produce(op::Map{Primitive::library, function}, operands, result, result_layout(operands, result));
}

ValueId Builder::cast(ValueId value, DType dtype) {
  if (this->dtype(value) == dtype) return value;
  if (discards_imaginary(this->dtype(value), dtype)) throw Unsupported("a cast from complex to real warns");
  return produce(op::Map{Primitive::cast, {}}, {value}, dtype, result_layout({value}, dtype));
}

ValueId Builder::copy(ValueId value, Layout dense) {
  broadcast_to(layout(value), dense.shape);
  return produce(op::Map{Primitive::copy, {}}, {value}, dtype(value), std::move(dense));
}

ValueId Builder::copy(ValueId value) { return copy(value, result_layout({value}, dtype(value))); }

ValueId Builder::reduce(Reduction reduction, ValueId value, const Axes& axes) {
  Sizes kept = shape(value);
  for (const size_t axis : axes) kept[axis] = 1;
  Layout result =
      dense_layout(kept, item_bytes(dtype(value)), iteration_order({layout(value)}, shape(value)));
  if (product(shape(value)) == 0) {
    return copy(constant(identity_of(reduction, dtype(value))), std::move(result));
  }
  return produce(op::Reduce{reduction, axes}, {value}, dtype(value), std::move(result));
}

ValueId Builder::matmul(const LibraryFunction& function, ValueId left, ValueId right) {
  const Sizes& a = shape(left);
  const Sizes& b = shape(right);
  if (a.back() != b[b.size() - 2]) {
    throw Unsupported("the shapes " + to_string(a) + " and " + to_string(b) + " do not multiply");
  }
  const auto batch_of = [&](ValueId id) { return permuted(layout(id), c_order(rank(id) - 2)); };
  Sizes result_shape = broadcast_shapes(batch_of(left).shape, batch_of(right).shape);
  Axes order = iteration_order({batch_of(left), batch_of(right)}, result_shape);
  for (const Size& extent : {a[a.size() - 2], b.back()}) {
    order.push_back(result_shape.size());
    result_shape.push_back(extent);
  }
  Layout result = dense_layout(result_shape, item_bytes(dtype(left)), order);
  if (a.back() == 0) return copy(number(dtype(left), 0), std::move(result));
  return produce(op::MatMul{function}, {left, right}, dtype(left), std::move(result));
}

ValueId Builder::view(ValueId value, Layout layout, DType dtype) {
  // A constant has no memory to look into.
  if (constant_of(value)) value = copy(value);
  const ValueId result = produce(op::View{}, {value}, dtype, std::move(layout));
  values_[result].root = values_[value].root;
  return result;
}

void Builder::store(ValueId destination, ValueId value) {
  const ValueId root = values_[destination].root;
  written_[root] = true;
  broadcast_to(layout(value), shape(destination));
  if (values_[value].root == root) {
    if (layout(value) == layout(destination) && dtype(value) == dtype(destination)) return;
    // Fusion takes the copy out again wherever the two do not really overlap.
    value = copy(value);
  }
  append(op::Store{}, {destination, cast(value, dtype(destination))}, {});
}

Values Builder::values_like(const Values& examples) {
  Values fresh;
  for (const ValueId example : examples) fresh.push_back(new_value(dtype(example), layout(example)));
  return fresh;
}

Region Builder::build_region(const Values& parameters, const std::function<Values()>& fill) {
  Region region{.parameters = parameters};
  Region* const outer = std::exchange(region_, &region);
  try {
    region.results = fill();
  } catch (...) {
    region_ = outer;
    throw;
  }
  region_ = outer;
  return region;
}

Values Builder::loop(ValueId condition, const Values& carried,
                     const std::function<Values(const Values&)>& body) {
  const Values parameters = values_like(carried);
  Region region = build_region(parameters, [&] { return body(parameters); });
  Values operands{condition};
  operands.insert(operands.end(), carried.begin(), carried.end());
  Node& node = append(op::Loop{}, std::move(operands), values_like(carried));
  node.regions.push_back(std::move(region));
  return node.results;
}

Values Builder::branch(ValueId condition, const std::function<Values()>& if_true,
                       const std::function<Values()>& if_false) {
  std::vector<Region> regions{build_region({}, if_true), build_region({}, if_false)};
  Node& node = append(op::Branch{}, {condition}, values_like(regions[0].results));
  node.regions = std::move(regions);
  return node.results;
}

FrameStateId Builder::frame_state(FrameState state) {
  graph_.frame_states.push_back(std::move(state));
  return static_cast<FrameStateId>(graph_.frame_states.size() - 1);
}

void Builder::check(ValueId condition, FrameStateId resume) {
  append(op::Check{}, {condition}, {}).resume = resume;
}

Values Builder::callback(uint32_t id, const Values& operands, const std::vector<Value>& results,
                         FrameStateId resume) {
  Values ids;
  for (const Value& result : results) ids.push_back(new_value(result.dtype, result.layout));
  append(op::Callback{id}, operands, ids).resume = resume;
  return ids;
}

Graph Builder::finish(Values results) {
  graph_.body.results = std::move(results);
  graph_.values.assign(values_.begin(), values_.end());
  return std::move(graph_);
}

}  // namespace jitscope
