#include "engine/python/capture/run_time_lists.h"

#include <algorithm>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/routines/list_access.h"
#include "engine/python/routines/listed_access.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

std::set<Slot> lists_read_by_guards(const Tracer& tracer) {
  using enum Guard::Kind;
  std::set<Slot> lists;
  for (const Guard& guard : tracer.guards().checks) {
    const bool reads = guard.kind == has_length || guard.kind == fetch_length || guard.kind == fetch_item_at;
    if (reads && PyList_CheckExact(tracer.slots()[guard.subject])) lists.insert(guard.subject);
  }
  return lists;
}

void begin_change(Tracer& tracer, Var list) {
  PyObject* object = tracer.object_of(list).ptr();
  if (!tracer.outside.own_lists.contains(list->slot.value()) &&
      tracer.hints.unguarded_containers.insert(object).second &&
      std::ranges::any_of(lists_read_by_guards(tracer),
                          [&](Slot slot) { return tracer.slots()[slot] == object; })) {
    throw Retrace{};
  }
  tracer.outside.changed_lists.try_emplace(list->slot.value());
  tracer.begin_op("");
}

std::optional<ResultType> type_of_scalar(PyObject* object) {
  return PyArray_Check(object) ? std::nullopt : ResultType::of(object);
}

/// Of the item that is there now, or else of the last, or else of what the graph puts in.
std::optional<ResultType> likely_item_type(Tracer& tracer, Var sequence, int64_t index = -1) {
  PyObject* object = tracer.object_of(sequence).ptr();
  const Py_ssize_t length = Py_SIZE(object);
  if (index < 0) index += length;
  if (length > 0) {
    return type_of_scalar(
        PySequence_Fast_GET_ITEM(object, index >= 0 && index < length ? index : length - 1));
  }
  const auto changed = tracer.outside.changed_lists.find(sequence->slot.value());
  return changed == tracer.outside.changed_lists.end() ? std::nullopt : changed->second;
}

/// A graph for other items is then another entry, and not a check that fails in every call.
void begin_reading(Tracer& tracer, Var sequence) {
  const Slot slot = sequence->slot.value();
  if (!is_changed_list(tracer, sequence)) {
    Var first =
        tracer.fetch({.kind = Guard::Kind::fetch_item, .subject = slot}, tracer.label_of(slot) + "[0]");
    if (first != nullptr) tracer.guard_type(first);
  }
  tracer.outside.lists_read_at_run_time.insert(slot);
  tracer.begin_op("");
}

bool seems_to_hold_floats(Tracer& tracer, Var sequence) {
  if (!may_touch_containers(tracer) || !is_open_sequence(tracer, sequence)) return false;
  const std::optional<ResultType> type = likely_item_type(tracer, sequence);
  return type && type->dtype == DType::float64 &&
         std::ranges::all_of(sample_of(tracer.object_of(sequence)),
                             [](const py::object& each) { return PyFloat_Check(each.ptr()); });
}

Size position_found_by(Tracer& tracer, Var sequence, std::shared_ptr<const Routine> routine,
                       Values operands) {
  Builder& builder = tracer.builder;
  begin_reading(tracer, sequence);
  const ValueId room = builder.allocate(DType::int64, {}, {});
  builder.call_routine(std::move(routine), std::move(operands), {room},
                       {Why::list_item_type, tracer.label_of(sequence)});
  const ValueId position = builder.copy(room);
  builder.set_bounds(position, {0, 0x1p48L});
  return Size::symbol(position);
}

bool is_index(Tracer& tracer, Var variable) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  return type && is_integer(type->dtype) && !type->is_tensor;
}

ValueId read_all(Tracer& tracer, Var sequence, DType dtype, const std::optional<ResultType>& exactly) {
  const Site site = tracer.builder.site();
  begin_reading(tracer, sequence);
  const Size length = size_of(tracer, length_of_changed_list(tracer, sequence), "a length");
  const ValueId items = tracer.builder.allocate(dtype, {length}, {0});
  tracer.builder.call_routine(lists::all_items(sequence->slot.value(), exactly), {}, {items},
                              {Why::list_item_type, tracer.label_of(sequence)});
  tracer.builder.begin_site(site);
  return items;
}

/// Whether the program can still get at the list in that slot, once the next instruction has run.
bool is_in_use(Tracer& tracer, Slot list) {
  const Frame& frame = tracer.path.frames.back();
  const BytecodeInstruction& next = (*frame.code)[frame.next];
  const TakenLoop* loop = frame.code->taken_loop();
  std::optional<size_t> assigned;
  if (next.opcode == Opcode::store_local) assigned = next.argument;
  if (next.opcode == Opcode::store_global && loop != nullptr) assigned = loop->local_of(next.object);
  const Path as_it_is_now;
  bool is_used = false;
  tracer.path.for_each_root([&](Var& root) {
    if (assigned && &root == &frame.locals[*assigned]) return;
    is_used = is_used || as_it_is_now.reaches(root, [&](Var each) {
      const var::Listed* place = listed_behind(tracer, each);
      return each->slot == list || (place != nullptr && place->list == list);
    });
  });
  return is_used;
}

/// One that this place has filled before, if it is free, so that a loop comes round to the same slots.
Slot slot_for_new_list(Tracer& tracer) {
  std::map<Slot, Location>& own = tracer.outside.own_lists;
  for (const auto& [slot, place] : own) {
    if (place == tracer.path.location() && !is_in_use(tracer, slot)) return slot;
  }
  const Guard fetch{.kind = Guard::Kind::fetch_new_list, .with = {.position = std::ssize(own)}};
  return own.emplace(tracer.fetch(fetch, "a list")->slot.value(), tracer.path.location()).first->first;
}

Var list_in(Tracer& tracer, Slot slot) {
  Var real = tracer.passed(slot);
  real->state = var::Object{};
  return real;
}

std::optional<ScalarType> type_of_all_items(Tracer& tracer, Var source) {
  if (const auto* vector = tracer.as<var::Array>(source)) {
    return ScalarType{tracer.builder.dtype(vector->id), true, vector->is_tensor};
  }
  const auto* sequence = tracer.as<var::Sequence>(source);
  if (sequence == nullptr) return check_like_scalars(tracer, source);
  const std::optional<ScalarType> type = scalar_type_of(tracer, sequence->items.at(0));
  const auto is_alike = [&](Var item) { return scalar_type_of(tracer, item) == type; };
  return std::ranges::all_of(sequence->items, is_alike) ? type : std::nullopt;
}

}  // namespace

Var build_list(Tracer& tracer, Vars items, bool will_grow) {
  Location place = tracer.path.location();
  const bool is_real = (will_grow || tracer.hints.real_lists.contains(place)) && may_touch_containers(tracer);
  Var list = tracer.make(var::Sequence{std::move(items), true, std::move(place)});
  if (!is_real) return list;
  CallOperands operands(tracer);
  ObjectPlan plan = operands.give(list, {Why::appended_object, "a list"});
  const Slot slot = slot_for_new_list(tracer);
  std::optional<ResultType>& item_type = tracer.outside.changed_lists[slot];
  const Vars& first = std::get<var::Sequence>(list->state).items;
  if (!first.empty() && !item_type) item_type = as_result_type(scalar_type_of(tracer, first.back()));
  if (!first.empty()) note_appended(tracer, slot, first.back());
  tracer.begin_op("");
  tracer.builder.call_routine(lists::renew(slot, std::move(plan)), operands.values, {});
  return list_in(tracer, slot);
}

Var sorted_real_list(Tracer& tracer, Var source, bool descends) {
  const std::optional<ScalarType> type =
      may_touch_containers(tracer) ? type_of_all_items(tracer, source) : std::nullopt;
  if (!type || type->is_tensor || is_complex(type->dtype)) return nullptr;
  CallOperands operands(tracer);
  const Reason refusal(Why::call, "builtins.sorted");
  ObjectPlan plan =
      is_open_sequence(tracer, source) ? operands.give(source, refusal) : operands.lend(source, refusal);
  const Slot slot = slot_for_new_list(tracer);
  tracer.outside.changed_lists[slot] = as_result_type(type);
  tracer.begin_op("");
  tracer.builder.call_routine(lists::renew_sorted(slot, std::move(plan), descends), operands.values, {});
  return list_in(tracer, slot);
}

void make_growing_lists_real(Tracer& tracer, const Path& earlier, const Path& later, bool only_of_scalars) {
  if (!may_touch_containers(tracer)) return;
  bool has_new_hint = false;
  for (const auto& [variable, state] : later.contents) {
    const auto* now = std::get_if<var::Sequence>(&state);
    const auto* before = std::get_if<var::Sequence>(&earlier.state_of(variable));
    if (now == nullptr || !earlier.contents.contains(variable) || now->birthplace.empty() ||
        now->items.size() <= before->items.size() ||
        (only_of_scalars && !scalar_type_of(tracer, now->items.back()))) {
      continue;
    }
    has_new_hint = tracer.hints.real_lists.insert(now->birthplace).second || has_new_hint;
  }
  if (has_new_hint) throw Retrace{};
}

bool is_open_sequence(Tracer& tracer, Var variable) {
  if (tracer.as<var::Object>(variable) == nullptr) return false;
  return PyList_CheckExact(tracer.object_of(variable).ptr()) ||
         PyTuple_CheckExact(tracer.object_of(variable).ptr());
}

bool is_changed_list(Tracer& tracer, Var variable) {
  if (!variable->slot || !PyList_CheckExact(tracer.object_of(variable).ptr())) return false;
  return tracer.outside.own_lists.contains(*variable->slot) ||
         (tracer.hints.unguarded_containers.contains(tracer.object_of(variable).ptr()) &&
          tracer.as<var::Object>(variable) != nullptr);
}

bool holds_like_scalars(Tracer& tracer, Var sequence) {
  constexpr Py_ssize_t items_looked_at = 32;
  const std::optional<ResultType> type = likely_item_type(tracer, sequence);
  if (!type || !may_touch_containers(tracer)) return false;
  PyObject* object = tracer.object_of(sequence).ptr();
  for (Py_ssize_t index = 0; index < Py_SIZE(object); index += 1 + Py_SIZE(object) / items_looked_at) {
    if (!type->describes(PySequence_Fast_GET_ITEM(object, index))) return false;
  }
  return true;
}

void append_to_list(Tracer& tracer, Var list, Var value) {
  CallOperands operands(tracer);
  Gift gift(tracer, operands, value, {Why::appended_object, tracer.label_of(list)});
  begin_change(tracer, list);
  note_appended(tracer, list->slot.value(), value);
  Var position = gift.is_kept() ? length_of_changed_list(tracer, list) : nullptr;
  const std::optional<ResultType> type = value->slot ? type_of_scalar(tracer.object_of(value).ptr())
                                                     : as_result_type(scalar_type_of(tracer, value));
  const std::optional<ResultType> before =
      std::exchange(tracer.outside.changed_lists[list->slot.value()], type);
  if (before && before != type) tracer.outside.mixed_lists.insert(list->slot.value());
  tracer.builder.call_routine(lists::append(list->slot.value(), gift.plan), operands.values, {});
  if (gift.is_kept()) gift.borrow_from({list->slot.value(), position});
}

void store_in_list(Tracer& tracer, Var list, Var index, Var value) {
  const Reason refusal(Why::container_change, tracer.label_of(list));
  if (!may_touch_containers(tracer) || !is_index(tracer, index) || !likely_item_type(tracer, list)) {
    throw Unsupported(refusal);
  }
  CallOperands operands(tracer);
  operands.values.push_back(tracer.builder.integer(size_of(tracer, index, "an index")));
  ObjectPlan plan = operands.give(value, refusal);
  begin_change(tracer, list);
  tracer.builder.call_routine(lists::replace(list->slot.value(), std::move(plan)), operands.values, {},
                              {Why::list_item_type, tracer.label_of(list)});
}

Var length_of_changed_list(Tracer& tracer, Var list) {
  Builder& builder = tracer.builder;
  tracer.outside.lists_read_at_run_time.insert(list->slot.value());
  tracer.begin_op("");
  const ValueId room = builder.allocate(DType::int64, {}, {});
  builder.call_routine(lists::length(list->slot.value()), {}, {room});
  const ValueId length = builder.copy(room);
  builder.set_bounds(length, {0, 0x1p48L});
  return runtime(tracer, length);
}

Var load_from_list(Tracer& tracer, Var sequence, Var index) {
  if (!may_touch_containers(tracer) || !is_index(tracer, index)) return nullptr;
  const bool is_fixed = tracer.as<var::Constant>(index) != nullptr;
  if (!is_fixed && !is_changed_list(tracer, sequence) && !holds_like_scalars(tracer, sequence)) {
    return nullptr;
  }
  const Size position = size_of(tracer, index, "an index");
  const std::optional<ResultType> type = likely_item_type(tracer, sequence, is_fixed ? position.value() : -1);
  if (!type) return nullptr;
  begin_reading(tracer, sequence);
  Builder& builder = tracer.builder;
  const ValueId room = room_for_result(builder, *type, {});
  builder.call_routine(lists::item(sequence->slot.value(), *type), {builder.integer(position)}, {room},
                       {Why::list_item_type, tracer.label_of(sequence)});
  return result_in(tracer, *type, room);
}

void check_next_item(Tracer& tracer, Var sequence, Var position) {
  const ValueId index = tracer.builder.integer(size_of(tracer, position, "a position"));
  begin_reading(tracer, sequence);
  tracer.builder.call_routine(
      lists::item_test(sequence->slot.value(), likely_item_type(tracer, sequence).value()), {index}, {},
      {Why::list_item_type, tracer.label_of(sequence)});
}

Var take_checked_item(Tracer& tracer, Var sequence, Var position) {
  const ResultType type = likely_item_type(tracer, sequence).value();
  const ValueId index = tracer.builder.integer(size_of(tracer, position, "a position"));
  const ValueId room = room_for_result(tracer.builder, type, {});
  tracer.builder.call_routine(lists::item(sequence->slot.value(), type), {index}, {room});
  return result_in(tracer, type, room);
}

std::optional<ValueId> array_from_list(Tracer& tracer, Var sequence) {
  if (!may_touch_containers(tracer) || !is_open_sequence(tracer, sequence)) return std::nullopt;
  const std::optional<ResultType> type = likely_item_type(tracer, sequence);
  if (!type) return std::nullopt;
  if (type->dtype == DType::float64) return read_all(tracer, sequence, DType::float64, std::nullopt);
  if (!holds_like_scalars(tracer, sequence)) return std::nullopt;
  return read_all(tracer, sequence, type->dtype, type->dtype == DType::int64 ? std::nullopt : type);
}

std::optional<ValueId> array_from_rows(Tracer& tracer, Var sequence) {
  const std::optional<Form> form =
      is_open_sequence(tracer, sequence) ? listed_form(tracer, sequence) : std::nullopt;
  if (!form || !form->is_array() || form->type.order != c_order(form->shape.size())) return std::nullopt;
  Builder& builder = tracer.builder;
  const Site site = builder.site();
  Sizes shape{size_of(tracer, length_of_changed_list(tracer, sequence), "a length")};
  shape.insert(shape.end(), form->shape.begin(), form->shape.end());
  const ValueId rows = builder.allocate(form->type.dtype, shape, c_order(shape.size()));
  builder.call_routine(listed::stack(sequence->slot.value(), *form), {}, {rows},
                       {Why::list_item_type, tracer.label_of(sequence)});
  builder.begin_site(site);
  return rows;
}

std::optional<ScalarType> check_like_scalars(Tracer& tracer, Var sequence) {
  if (!is_open_sequence(tracer, sequence) || !holds_like_scalars(tracer, sequence)) return std::nullopt;
  const ResultType type = likely_item_type(tracer, sequence).value();
  read_all(tracer, sequence, type.dtype, type);
  return ScalarType{type.dtype, type.kind == ResultType::Kind::scalar};
}

Var extreme_of_floats(Tracer& tracer, Var sequence, bool is_least) {
  if (!seems_to_hold_floats(tracer, sequence)) return nullptr;
  const Slot slot = sequence->slot.value();
  std::vector<Form> forms{{.type = likely_item_type(tracer, sequence).value()}};
  if (tracer.outside.mixed_lists.contains(slot) || !holds_like_scalars(tracer, sequence)) {
    forms = {{.type = {ResultType::Kind::number}}, {.type = {ResultType::Kind::scalar}}};
  }
  Var position =
      from_size(tracer, position_found_by(tracer, sequence, lists::position_of_extreme(slot, is_least), {}));
  return read_listed(tracer, {slot, position}, forms, {}, {Why::list_item_type, tracer.label_of(sequence)});
}

Var index_of_float(Tracer& tracer, Var sequence, Var sought) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, sought);
  if (!type || type->dtype != DType::float64 || type->is_tensor || !seems_to_hold_floats(tracer, sequence)) {
    return nullptr;
  }
  return from_size(tracer,
                   position_found_by(tracer, sequence, lists::position_of_float(sequence->slot.value()),
                                     {scalar_value_of(tracer, sought)}));
}

void guard_run_time_lists(Tracer& tracer) {
  const auto keep_apart = [&](Slot one, Slot other) {
    if (one != other &&
        !tracer.observe(
            {.kind = Guard::Kind::is_same, .subject = std::max(one, other), .other = std::min(one, other)})) {
      return;
    }
    expect(tracer.hints.unguarded_containers.insert(tracer.slots()[one]).second,
           "guards read a list that a graph changes");
    throw Retrace{};
  };
  for (const Slot read : lists_read_by_guards(tracer)) {
    for (const auto& [changed, type] : tracer.outside.changed_lists) {
      if (!tracer.outside.own_lists.contains(changed)) keep_apart(changed, read);
    }
  }
  // A replaced item is assigned only at the exit.
  for (const AttributeStore& replaced : tracer.outside.replaced_items()) {
    if (!PyList_CheckExact(tracer.object_of(replaced.owner).ptr())) continue;
    for (const Slot read : tracer.outside.lists_read_at_run_time) {
      keep_apart(read, replaced.owner->slot.value());
    }
  }
}

}  // namespace jitscope::python
