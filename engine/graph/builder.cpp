#include "engine/graph/builder.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

/// `own`, taking each extent of `model` that might or might not equal it.
Sizes with_extents_of(const Sizes& model, Sizes own, bool (*is_wanted)(const Size&) = nullptr) {
  for (size_t from_last = 1; from_last <= std::min(model.size(), own.size()); ++from_last) {
    const Size& other = model[model.size() - from_last];
    Size& extent = own[own.size() - from_last];
    const bool is_open = extent != 1 && other != 1 && !(extent.is_constant() && other.is_constant());
    if (is_open && (is_wanted == nullptr || is_wanted(other))) extent = other;
  }
  return own;
}

/// Processors long had no instruction for these casts, so what NumPy gives out of range depends on its build
/// and on the strides. Other integers agree.
void require_in_range(Builder& builder, ValueId floats, DType wide_unsigned) {
  const ValueId doubles = builder.cast(floats, DType::float64);
  const auto number = [&](double value) { return builder.number(DType::float64, value); };
  const bool is_32_bits = wide_unsigned == DType::uint32;
  const ValueId is_above = builder.map(Primitive::less, {number(is_32_bits ? -0x1p31 : -1), doubles});
  const ValueId is_below = builder.map(Primitive::less, {doubles, number(is_32_bits ? 0x1p32 : 0x1p64)});
  builder.check_all(builder.map(Primitive::bit_and, {is_above, is_below}), Why::float_to_unsigned, true);
}

/// An item that is stretched to none is never cast, and so cannot warn.
ValueId cast_to_fill(Builder& builder, ValueId value, DType dtype, const Sizes& shape) {
  const bool is_stretched = builder.rank(value) > 0 && builder.shape(value) != shape;
  if (is_stretched && builder.dtype(value) != dtype && builder.bounds(product(shape)).low == 0) {
    value = builder.view(value, broadcast_to(builder.layout(value), shape));
  }
  return builder.cast(value, dtype);
}

}  // namespace

std::optional<Scalar> Builder::constant_of(ValueId id) const {
  const auto found = constants_.find(id);
  return found == constants_.end() ? std::nullopt : std::optional(found->second);
}

Sizes Builder::common_shape(const Values& operands) const {
  Sizes common;
  for (const ValueId operand : operands) {
    // A constant extent is the better one to keep.
    common = with_extents_of(shape(operand), common, [](const Size& other) { return other.is_constant(); });
    common = broadcast_shapes(common, with_extents_of(common, shape(operand)));
  }
  return common;
}

Layout Builder::result_layout(const Values& operands, DType dtype) const {
  const Sizes common = common_shape(operands);
  std::vector<Layout> layouts;
  for (const ValueId operand : operands) {
    layouts.push_back({with_extents_of(common, shape(operand)), layout(operand).strides, 0});
  }
  return dense_layout(common, item_bytes(dtype), iteration_order(layouts, common));
}

ValueId Builder::conform(ValueId value, const Sizes& shape) {
  Layout agreed = layout(value);
  agreed.shape = with_extents_of(shape, agreed.shape);
  for (size_t from_last = 1; from_last <= std::min(shape.size(), agreed.rank()); ++from_last) {
    Size& extent = agreed.shape[agreed.rank() - from_last];
    if (!extent.is_constant()) extent = shape[shape.size() - from_last];
  }
  if (agreed == layout(value)) return value;
  for (size_t axis = 0; axis < agreed.rank(); ++axis) {
    check(compare(Primitive::equal, this->shape(value)[axis], agreed.shape[axis]), Why::sizes_differ);
  }
  return view(value, std::move(agreed));
}

void Builder::begin_site(Site site) { graph_.sites.push_back(std::move(site)); }

void Builder::begin_step(std::string name) {
  Site step = site();
  step.name = std::move(name);
  begin_site(std::move(step));
}

ValueId Builder::new_value(DType dtype, Layout layout) {
  const auto id = static_cast<ValueId>(values_.size());
  values_.push_back({dtype, std::move(layout), id});
  written_.push_back(false);
  homes_.emplace_back();
  return id;
}

void Builder::append(Operation operation, Values operands, Values results) {
  // A constant costs nothing, and an exit may still need one when the graph is full.
  if (!std::holds_alternative<op::Constant>(operation) && ++node_count_ > most_nodes) {
    throw Unsupported(Why::too_many_nodes, most_nodes);
  }
  if (graph_.sites.empty()) begin_site({});
  for (const ValueId result : results) homes_[result] = block_;
  graph_.blocks[block_].nodes.push_back({std::move(operation), std::move(operands), std::move(results),
                                         static_cast<SiteId>(graph_.sites.size() - 1)});
}

bool Builder::may_give_negative_zero(const Operation& operation, const Values& operands) const {
  // A sum starts from 0.0.
  if (const auto* reduce = std::get_if<op::Reduce>(&operation)) return reduce->reduction != Reduction::sum;
  if (const auto* constant = std::get_if<op::Constant>(&operation)) {
    return constant->value == Scalar::of(constant->value.dtype, -0.0);
  }
  const auto* map = std::get_if<op::Map>(&operation);
  if (map == nullptr) return true;
  const auto may_hold = [&](size_t position) { return may_hold_negative_zero(operands[position]); };
  switch (map->primitive) {
    case Primitive::absolute: return false;
    case Primitive::multiply: return operands[0] != operands[1];
    case Primitive::add: return may_hold(0) && may_hold(1);
    case Primitive::subtract:
    case Primitive::sqrt:
    case Primitive::copy: return may_hold(0);
    case Primitive::cast: return is_inexact(dtype(operands[0]));
    case Primitive::library: return map->function.math_name != "exp";
    default: return true;
  }
}

ValueId Builder::produce(Operation operation, Values operands, DType dtype, Layout layout) {
  const ValueId result = new_value(dtype, std::move(layout));
  if (is_float(dtype) && !may_give_negative_zero(operation, operands)) lack_negative_zero_.insert(result);
  append(std::move(operation), std::move(operands), {result});
  return result;
}

ValueId Builder::input(DType dtype, Layout layout) {
  return graph_.inputs.emplace_back(new_value(dtype, std::move(layout)));
}

ValueId Builder::input_within(ValueId root, Layout layout) {
  const ValueId id = new_value(dtype(root), std::move(layout));
  values_[id].root = root;
  graph_.has_overlapping_inputs = true;
  if (graph_.sites.empty()) begin_site({});
  // At the very start, where every path sees it.
  std::vector<Node>& first = graph_.blocks[0].nodes;
  first.insert(first.begin(), {op::View{}, {root}, {id}});
  if (block_ == 0) ++mark_;
  return id;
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

ValueId Builder::produce_map(op::Map map, Values operands, DType result) {
  Layout dense = result_layout(operands, result);
  for (ValueId& operand : operands) operand = conform(operand, dense.shape);
  return produce(map, std::move(operands), result, std::move(dense));
}

ValueId Builder::map(Primitive primitive, const Values& operands) {
  const DType result = result_dtype(primitive, dtype(operands.back()));
  return produce_map({primitive, {}}, operands, result);
}

ValueId Builder::call(const LibraryFunction& function, const Values& operands, DType result) {
  return produce_map({Primitive::library, function}, operands, result);
}

ValueId Builder::cast(ValueId value, DType dtype) {
  if (this->dtype(value) == dtype) return value;
  if (discards_imaginary(this->dtype(value), dtype)) throw Unsupported(Why::complex_to_real);
  if (math == Math::exact && is_float(this->dtype(value)) && is_unsigned(dtype) && item_bytes(dtype) >= 4) {
    require_in_range(*this, value, dtype);
  }
  return produce(op::Map{Primitive::cast, {}}, {value}, dtype, result_layout({value}, dtype));
}

ValueId Builder::copy(ValueId value, Layout dense) {
  value = conform(value, dense.shape);
  broadcast_to(layout(value), dense.shape);
  return produce(op::Map{Primitive::copy, {}}, {value}, dtype(value), std::move(dense));
}

ValueId Builder::copy(ValueId value) { return copy(value, result_layout({value}, dtype(value))); }

ValueId Builder::reduce(Reduction reduction, ValueId value, const Axes& axes, FoldOrder order) {
  Sizes kept = shape(value);
  for (const size_t axis : axes) kept[axis] = 1;
  Layout result =
      dense_layout(kept, item_bytes(dtype(value)), iteration_order({layout(value)}, shape(value)));
  if (product(shape(value)) == 0) {
    return copy(constant(identity_of(reduction, dtype(value))), std::move(result));
  }
  if (!may_reorder(reduction, dtype(value))) order.kind = FoldOrder::Kind::sequential;
  return produce(op::Reduce{reduction, axes, std::move(order)}, {value}, dtype(value), std::move(result));
}

ValueId Builder::scan(Reduction reduction, ValueId value, size_t axis, Layout dense) {
  return produce(op::Scan{reduction, axis}, {value}, dtype(value), std::move(dense));
}

ValueId Builder::matmul(const LibraryFunction& function, ValueId left, ValueId right) {
  const Sizes& a = shape(left);
  const Sizes& b = shape(right);
  check(compare(Primitive::equal, a.back(), b[b.size() - 2]),
        Reason(Why::shapes_do_not_multiply, to_string(a), to_string(b)));
  const auto batch_of = [&](ValueId id) { return permuted(layout(id), c_order(rank(id) - 2)); };
  Sizes result_shape = broadcast_shapes(batch_of(left).shape, batch_of(right).shape);
  Axes order = iteration_order({batch_of(left), batch_of(right)}, result_shape);
  for (const Size& extent : {a[a.size() - 2], b.back()}) {
    order.push_back(result_shape.size());
    result_shape.push_back(extent);
  }
  Layout result = dense_layout(result_shape, item_bytes(dtype(left)), order);
  if (a.back() == 0) return copy(number(dtype(left), 0), std::move(result));
  op::MatMul multiplied{function};
  multiplied.function.sums_in_any_order =
      math == Math::fast && (dtype(left) == DType::float32 || dtype(left) == DType::float64);
  return produce(multiplied, {left, right}, dtype(left), std::move(result));
}

ValueId Builder::view(ValueId value, Layout layout, DType dtype) {
  // A constant has no memory to look into, and a size must stay in a register.
  if (constant_of(value) || polynomials_.contains(value) || bounds_.contains(value)) value = copy(value);
  const ValueId result = produce(op::View{}, {value}, dtype, std::move(layout));
  values_[result].root = values_[value].root;
  values_[result].is_read_only = values_[value].is_read_only;
  return result;
}

void Builder::store(ValueId destination, ValueId value) {
  const ValueId root = values_[destination].root;
  value = conform(value, shape(destination));
  broadcast_to(layout(value), shape(destination));
  if (values_[value].root == root) {
    if (layout(value) == layout(destination) && dtype(value) == dtype(destination)) return;
    // Fusion takes the copy out again wherever the two do not really overlap.
    value = copy(value);
  }
  value = cast_to_fill(*this, value, dtype(destination), shape(destination));
  note_store(destination);
  append(op::Store{}, {destination, value}, {});
}

ValueId Builder::gather(ValueId source, Layout window, ValueId offsets, const Axes& order) {
  Layout result = dense_layout(window.shape, item_bytes(dtype(source)), order);
  return produce(op::Gather{std::move(window)}, {source, offsets}, dtype(source), std::move(result));
}

void Builder::scatter(ValueId destination, Layout window, ValueId offsets, ValueId value) {
  // A device numbers the indices in 32 bits.
  check(compare(Primitive::less, product(shape(offsets)), int64_t{1} << 32), Why::scatter_too_long);
  value = conform(value, window.shape);
  broadcast_to(layout(value), window.shape);
  value = cast_to_fill(*this, value, dtype(destination), window.shape);
  if (values_[value].root == values_[destination].root) value = copy(value);
  note_store(destination);
  append(op::Scatter{std::move(window)}, {destination, value, offsets}, {});
}

void Builder::add_sparse(op::AddSparse how, ValueId destination, Values sources) {
  for (ValueId& source : sources) {
    if (values_[source].root == values_[destination].root) source = copy(source);
  }
  note_store(destination);
  sources.insert(sources.begin(), destination);
  append(how, std::move(sources), {});
}

void Builder::call_routine(std::shared_ptr<const Routine> routine, Values read, const Values& written,
                           const Reason& failure) {
  for (ValueId& operand : read) {
    if (constant_of(operand)) operand = copy(operand);
  }
  read.insert(read.end(), written.begin(), written.end());
  const std::optional<ExitId> exit = failure.empty() ? std::nullopt : std::optional(exit_for(failure));
  append(op::Call{std::move(routine), written.size(), exit}, std::move(read), {});
  note_stores_of(graph_.blocks[block_].nodes.back());
}

ExitId Builder::exit_for(const Reason& failure) {
  // No split could come between the two, so Python would repeat the effect.
  if (std::ranges::any_of(nodes_since_mark(), &Node::has_outside_effect)) {
    throw Unsupported(Why::check_after_effect);
  }
  return exit_for_check(failure);
}

void Builder::note_stores_of(const Node& node) {
  for (const ValueId destination : node.stored_to()) note_store(destination);
  has_stored_ = has_stored_ || node.has_outside_effect();
}

void Builder::note_store(ValueId destination) {
  const ValueId root = values_[destination].root;
  written_[root] = true;
  has_stored_ = has_stored_ || homes_[root] != block_;
  std::erase_if(counts_, [&](const auto& entry) { return std::get<0>(entry.first) == root; });
}

Graph Builder::finish() {
  graph_.values.assign(values_.begin(), values_.end());
  return std::move(graph_);
}

}  // namespace jitscope
