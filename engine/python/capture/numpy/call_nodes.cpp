#include "engine/python/capture/numpy/call_nodes.h"

#include <algorithm>

#include "engine/python/capture/numpy/foresight.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

bool has_free_extents(const Foresight::Result& result) {
  return std::ranges::count(result.shape, std::optional<Size>()) > 0;
}

/// The call has written the extents, so that there can be room for the items.
ValueId collect(Builder& builder, const Foresight::Result& result, size_t position, ValueId extents,
                const Reason& failure) {
  Sizes shape;
  for (const std::optional<Size>& foreseen : result.shape) {
    const ValueId extent =
        builder.copy(builder.view(extents, {{}, {}, std::ssize(shape) * item_bytes(DType::int64)}));
    builder.set_bounds(extent, {0, 0x1p48L});
    if (foreseen) builder.check(builder.compare(Primitive::equal, Size::symbol(extent), *foreseen), failure);
    shape.push_back(foreseen.value_or(Size::symbol(extent)));
  }
  const ValueId room = room_for_result(builder, result.type, shape);
  builder.call_routine(collector_of(position, result.type), {}, {room});
  return room;
}

/// An array without axes has a `base` only as the item of another.
ValueId as_view(Builder& builder, ValueId room) {
  if (builder.rank(room) > 0) return without_ownership(builder, room);
  const ValueId owner = builder.allocate(builder.dtype(room), {1}, {0});
  builder.store(owner, room);
  return builder.view(owner, builder.layout(room));
}

Var sequence_of(Tracer& tracer, const py::object& type, Vars items) {
  if (type.ptr() == reinterpret_cast<PyObject*>(&PyList_Type)) return tracer.list(std::move(items));
  Var plain = tracer.tuple(std::move(items));
  if (type.ptr() == reinterpret_cast<PyObject*>(&PyTuple_Type)) return plain;
  return tracer.make(var::NamedTuple{tracer.passed(slot_for_constant(tracer, type)), plain});
}

Var call_with(Tracer& tracer, const std::string& name, const Invocation& invocation, const Values& operands,
              Values written, const Foresight& foresight) {
  Builder& builder = tracer.builder;
  ForeseenResults foreseen;
  if (foresight.sequence) foreseen.sequence = slot_for_constant(tracer, foresight.sequence);
  Values rooms;
  for (const Foresight::Result& result : foresight.results) {
    foreseen.items.push_back({result.type, has_free_extents(result)});
    if (result.type.kind == ResultType::Kind::array) foreseen.items.back().is_view = result.is_view;
    Sizes shape;
    for (const std::optional<Size>& extent : result.shape) shape.push_back(extent.value_or(0));
    rooms.push_back(has_free_extents(result) ? builder.allocate(DType::int64, {std::ssize(shape)}, {0})
                                             : room_for_result(builder, result.type, shape));
  }
  written.insert(written.end(), rooms.begin(), rooms.end());
  const Reason failure(Why::call_declined, name);
  builder.call_routine(python_call(name, Routine::Effect::none, invocation, foreseen), operands, written,
                       failure);
  Vars results;
  for (size_t position = 0; position < rooms.size(); ++position) {
    const Foresight::Result& result = foresight.results[position];
    ValueId room = has_free_extents(result) ? collect(builder, result, position, rooms[position], failure)
                                            : rooms[position];
    if (result.is_view) room = as_view(builder, room);
    results.push_back(result_in(tracer, result.type, room));
  }
  if (foresight.sequence) return sequence_of(tracer, foresight.sequence, std::move(results));
  return results.empty() ? tracer.constant(py::none()) : results[0];
}

bool is_real_scalar(Tracer& tracer, Var variable) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  return type && !is_complex(type->dtype);
}

/// The position of the array that the function changes. It gets a copy, so that a failure leaves no trace.
size_t position_of_target(Tracer& tracer, const Arguments& arguments, const Reason& refusal) {
  const Builder& builder = tracer.builder;
  const auto has_axes = [&](Var each) {
    const auto* array = tracer.as<var::Array>(each);
    return array != nullptr && !array->is_tensor && builder.rank(array->id) > 0;
  };
  const size_t position = tracer.as<var::Constant>(arguments.positional[0]) != nullptr ? 1 : 0;
  if (position == arguments.positional.size() || !has_axes(arguments.positional[position])) {
    throw Unsupported(refusal);
  }
  const ValueId target = tracer.as<var::Array>(arguments.positional[position])->id;
  require_writeable(tracer, target);
  // Two copies of a large array would cost more than a callback that changes a few of its items.
  constexpr int64_t most_items_copied = 4096;
  if (likely_size(tracer, product(builder.shape(target))).value_or(0) > most_items_copied) {
    throw Unsupported(refusal);
  }
  return position;
}

}  // namespace

Var add_call_node(Tracer& tracer, const std::string& name, py::handle function, Habit habit,
                  Arguments arguments) {
  Builder& builder = tracer.builder;
  const Reason refusal(Why::call_not_foreseen, name);
  tracer.begin_op(name);
  if (arguments.positional.empty()) throw Unsupported(refusal);
  const bool is_plain =
      habit == Habit::plain && arguments.keywords.empty() &&
      std::ranges::all_of(arguments.positional, [&](Var each) { return is_real_scalar(tracer, each); });
  if (const std::optional<ValueId> items = name.starts_with("numpy.") && habit != Habit::writes
                                               ? array_from_list(tracer, arguments.positional[0])
                                               : std::nullopt) {
    arguments.positional[0] = tracer.array(*items);
  }
  const size_t position = habit == Habit::writes ? position_of_target(tracer, arguments, refusal) : 0;
  Var target = arguments.positional[position];
  if (habit == Habit::writes) {
    arguments.positional[position] = tracer.array(builder.copy(to_array(tracer, target)));
  }

  CallOperands operands(tracer);
  Invocation invocation = operands.invocation_of(slot_for_constant(tracer, function), arguments, refusal);
  invocation.is_plain = is_plain;
  Values written;
  if (habit == Habit::writes) {
    invocation.arguments[position].kind = ObjectPlan::Kind::written_array;
    written.push_back(operands.values[0]);
    const ValueId root = builder[to_array(tracer, target)].root;
    if (std::ranges::any_of(operands.values, [&](ValueId each) { return builder[each].root == root; })) {
      throw Unsupported(refusal);
    }
  }
  const std::optional<Foresight> foresight =
      foresee(tracer, invocation, operands.values, habit == Habit::counts_items);
  if (!foresight) throw Unsupported(refusal);
  Var result = call_with(tracer, name, invocation, operands.values, written, *foresight);
  if (habit == Habit::writes) builder.store(to_array(tracer, target), written[0]);
  return result;
}

Var call_on_list(Tracer& tracer, const std::string& name, py::handle builtin, Var list) {
  const bool is_sum = name == "builtins.sum";
  if (Var found = is_sum ? nullptr : extreme_of_floats(tracer, list, name == "builtins.min")) return found;
  const std::optional<ScalarType> type = check_like_scalars(tracer, list);
  if (!type) return nullptr;
  // A sum of bools is an int.
  if (is_sum && type->dtype == DType::boolean) return nullptr;
  tracer.begin_op(name);
  const Invocation invocation{.function = slot_for_constant(tracer, builtin),
                              .arguments = {{ObjectPlan::Kind::slot, list->slot.value()}},
                              .is_plain = !type->is_numpy || (!is_sum && !is_complex(type->dtype))};
  const ResultType result{type->is_numpy ? ResultType::Kind::scalar : ResultType::Kind::number, type->dtype};
  return call_with(tracer, name, invocation, {}, {}, {{{result}}});
}

}  // namespace jitscope::python
