#include "engine/python/capture/listed_objects.h"

#include <algorithm>

#include "engine/python/routines/listed_access.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

bool is_alone(Tracer& tracer) { return !tracer.observe({.kind = Kind::has_company}, "the process"); }

/// In a slot of its own, so that no guard on its attributes is taken for one of the program's.
Var model_of(Tracer& tracer, Slot list) {
  return tracer.fetch({.kind = Kind::fetch_item, .subject = list, .with = {.count = 1}},
                      tracer.label_of(list) + "[0]");
}

/// Guards the first item, so that a graph for other items is another entry, and not a check that fails in
/// every call. False if its extents keep changing.
bool guard_first_item(Tracer& tracer, Slot list) {
  if (tracer.outside.own_lists.contains(list) ||
      tracer.hints.unguarded_containers.contains(tracer.slots()[list])) {
    return true;
  }
  Var first = tracer.fetch({.kind = Kind::fetch_item, .subject = list}, tracer.label_of(list) + "[0]");
  if (first == nullptr) return false;
  tracer.guard_type(first);
  if (!PyArray_CheckExact(tracer.object_of(first).ptr())) return true;
  const auto* array = tracer.as<var::Array>(first);
  return array != nullptr && product(tracer.builder.shape(array->id)).is_constant();
}

var::Listed begin_reading(Tracer& tracer, Var list, const Size& position, Form& form) {
  var::Listed place{list->slot.value(), from_size(tracer, position)};
  tracer.outside.lists_read_at_run_time.insert(place.list);
  tracer.begin_op("");
  if (form.kind == Form::Kind::instance) form = take_as_model(tracer, place, model_of(tracer, place.list));
  return place;
}

void add_rooms(Builder& builder, const Form& form, Values& rooms) {
  if (form.kind == Form::Kind::value) {
    rooms.push_back(room_for_result(builder, form.type, Sizes(form.shape.begin(), form.shape.end())));
  }
  for (const Form& item : form.items) add_rooms(builder, item, rooms);
}

void note_borrowed(Tracer& tracer, ValueId root, const var::Listed& place) {
  // A position of its own, because a join may replace that of the item and leave this one.
  tracer.outside.borrowed[root] = tracer.make(var::Listed{.list = place.list,
                                                          .position = tracer.make(place.position->state),
                                                          .attribute = place.attribute,
                                                          .way = place.way});
}

Var variable_in(Tracer& tracer, const var::Listed& place, const Form& form, const ValueId* rooms) {
  if (form.is_array()) note_borrowed(tracer, *rooms, place);
  if (form.kind == Form::Kind::value) return result_in(tracer, form.type, *rooms);
  Vars items;
  for (const Form& item : form.items) items.push_back(result_in(tracer, item.type, *rooms++));
  return tracer.tuple(std::move(items));
}

/// The roots of the borrowed arrays that the program may read again.
std::set<ValueId> borrowed_in_use(Tracer& tracer) {
  Vars roots;
  for (const AttributeStore& store : tracer.path.stores) roots.push_back(store.value);
  for (const Frame& frame : tracer.path.frames) {
    roots.insert(roots.end(), frame.stack.begin(), frame.stack.end());
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      if (frame.code->is_live(frame.current, local)) roots.push_back(frame.locals[local]);
    }
  }
  std::set<ValueId> found;
  const auto note = [&](Var each) {
    const auto* array = std::get_if<var::Array>(&each->state);
    if (array != nullptr && source_of_borrowed(tracer, tracer.builder[array->id].root) != nullptr) {
      found.insert(tracer.builder[array->id].root);
    }
    return false;
  };
  for (Var root : roots) std::ignore = Path().reaches(root, note);
  return found;
}

/// Of an array that the graph has made or viewed.
std::optional<Form> form_of_new_array(Tracer& tracer, Var variable) {
  const Builder& builder = tracer.builder;
  const auto* array = variable->slot ? nullptr : tracer.as<var::Array>(variable);
  if (array == nullptr || array->is_scalar || array->is_tensor) return std::nullopt;
  const Layout& layout = builder.layout(array->id);
  const Size items = product(layout.shape);
  if (layout.rank() == 0 || !items.is_constant() || items == 0 || items.value() > Form::most_items) {
    return std::nullopt;
  }
  const DType dtype = builder.dtype(array->id);
  Form form{.type = {ResultType::Kind::array, dtype, order_like(layout, item_bytes(dtype))}};
  for (const Size& extent : layout.shape) form.shape.push_back(extent.value());
  return is_dense(layout, item_bytes(dtype), form.type.order) ? std::optional(form) : std::nullopt;
}

/// Where the innermost frame and the stores name the array. Nothing if anything else refers to its memory.
std::optional<std::vector<Var*>> mentions_of(Tracer& tracer, ValueId root) {
  std::vector<Var*> mentions;
  const auto note = [&](Var& each) {
    const auto* array = each == nullptr ? nullptr : std::get_if<var::Array>(&each->state);
    if (array != nullptr && array->id == root) mentions.push_back(&each);
  };
  std::ranges::for_each(tracer.path.frames.back().locals, note);
  std::ranges::for_each(tracer.path.frames.back().stack, note);
  std::ranges::for_each(tracer.path.stores, note, &AttributeStore::value);
  const auto shares = [&](Var each) {
    const auto* array = std::get_if<var::Array>(&each->state);
    return array != nullptr && tracer.builder[array->id].root == root;
  };
  bool has_others = false;
  tracer.path.for_each_root([&](Var& each) {
    has_others = has_others || (std::ranges::count(mentions, &each) == 0 && Path().reaches(each, shares));
  });
  return has_others ? std::nullopt : std::optional(mentions);
}

}  // namespace

bool is_plain_instance(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  if (type->tp_getattro != PyObject_GenericGetAttr || type == &PyBaseObject_Type) return false;
  while (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) != 0) type = type->tp_base;
  return type == &PyBaseObject_Type;
}

Form take_as_model(Tracer& tracer, var::Listed& place, Var model) {
  const Slot slot = model->slot.value();
  tracer.outside.models.insert(slot);
  tracer.guard_type(model);
  place.model = model;
  place.type =
      tracer.fetch({.kind = Kind::fetch_class, .subject = slot}, "type(" + tracer.label_of(slot) + ")");
  return {.kind = Form::Kind::instance, .its_class = place.type->slot.value()};
}

std::vector<py::object> sample_of(py::handle list) {
  constexpr Py_ssize_t items_looked_at = 16;
  const Py_ssize_t length = Py_SIZE(list.ptr());
  std::vector<py::object> sample;
  for (Py_ssize_t taken = 0; taken < std::min(length, items_looked_at); ++taken) {
    const Py_ssize_t position =
        length <= items_looked_at ? taken : taken * (length - 1) / (items_looked_at - 1);
    sample.push_back(py::reinterpret_borrow<py::object>(PySequence_Fast_GET_ITEM(list.ptr(), position)));
  }
  return sample;
}

std::optional<Form> listed_form(Tracer& tracer, Var list, std::optional<int64_t> position) {
  PyObject* object = list->slot ? tracer.object_of(list).ptr() : Py_None;
  if ((!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) || !may_touch_containers(tracer) ||
      tracer.hints.closed_lists.contains(object) || tracer.path.frames.empty()) {
    return std::nullopt;
  }
  std::vector<py::object> sample = sample_of(object);
  std::optional<Form> form;
  if (sample.empty()) {
    const auto appended = tracer.outside.appended_arrays.find(*list->slot);
    if (appended != tracer.outside.appended_arrays.end()) form = appended->second;
  } else if (is_plain_instance(sample[0].ptr())) {
    const auto is_alike = [&](const py::object& each) {
      return Py_TYPE(each.ptr()) == Py_TYPE(sample[0].ptr());
    };
    if (std::ranges::all_of(sample, is_alike)) form = Form{.kind = Form::Kind::instance};
  } else {
    if (position) sample = {*position == 0 ? sample.front() : sample.back()};
    form = Form::of(sample[0].ptr());
    const auto is_alike = [&](const py::object& each) { return Form::of(each.ptr()) == form; };
    if (!form || (form->kind == Form::Kind::value && !form->is_array()) ||
        !std::ranges::all_of(sample, is_alike)) {
      form.reset();
    }
  }
  if (!form || (form->kind != Form::Kind::instance && !guard_first_item(tracer, *list->slot))) {
    return std::nullopt;
  }
  return is_alone(tracer) ? form : std::nullopt;
}

void check_listed(Tracer& tracer, Var list, const Size& position, Form form) {
  CallOperands operands(tracer);
  const ObjectPlan place = operands.find(begin_reading(tracer, list, position, form));
  tracer.builder.call_routine(listed::test(place, std::move(form)), operands.values, {},
                              {Why::list_item_type, tracer.label_of(list)});
}

Var take_listed(Tracer& tracer, Var list, const Size& position, Form form) {
  const var::Listed place = begin_reading(tracer, list, position, form);
  return form.kind == Form::Kind::instance ? tracer.make(place) : read_listed(tracer, place, {form}, {}, {});
}

void close_list(Tracer& tracer, Slot list) {
  if (!tracer.outside.own_lists.contains(list) &&
      tracer.hints.closed_lists.insert(tracer.slots()[list]).second) {
    throw Retrace{};
  }
}

Var read_listed(Tracer& tracer, const var::Listed& place, const std::vector<Form>& forms,
                const std::vector<Slot>& other_owners, const Reason& failure) {
  Builder& builder = tracer.builder;
  CallOperands operands(tracer);
  const ObjectPlan plan = operands.find(place);
  Values rooms;
  for (const Form& form : forms) add_rooms(builder, form, rooms);
  if (forms.size() > 1) rooms.push_back(builder.allocate(DType::boolean, {}, {}));
  const listed::Owners others =
      other_owners.empty() ? nullptr : std::make_shared<const std::vector<Slot>>(other_owners);
  builder.call_routine(listed::read(plan, forms, others), operands.values, rooms, failure);
  Var first = variable_in(tracer, place, forms[0], rooms.data());
  if (forms.size() == 1) return first;
  Var second = variable_in(tracer, place, forms[1], &rooms[forms[0].operands()]);
  return tracer.make(var::Choice{builder.copy(rooms.back()), second, first});
}

Var compare_listed(Tracer& tracer, Var left, Var right) {
  if (tracer.as<var::Listed>(left) == nullptr) std::swap(left, right);
  const auto* listed = tracer.as<var::Listed>(left);
  if (listed == nullptr || left == right ||
      (tracer.as<var::Listed>(right) == nullptr && tracer.as<var::Object>(right) == nullptr)) {
    return nullptr;
  }
  tracer.begin_op("");
  CallOperands operands(tracer);
  ObjectPlan first = operands.find(*listed);
  ObjectPlan second = operands.give(right, Why::object_identity);
  const ValueId room = tracer.builder.allocate(DType::boolean, {}, {});
  tracer.builder.call_routine(listed::compare(std::move(first), std::move(second)), operands.values, {room});
  return runtime(tracer, tracer.builder.copy(room));
}

Var source_of_borrowed(const Tracer& tracer, ValueId root) {
  const auto found = tracer.outside.borrowed.find(root);
  return found == tracer.outside.borrowed.end() ? nullptr : found->second;
}

const var::Listed* listed_behind(const Tracer& tracer, Var variable) {
  if (const auto* array = std::get_if<var::Array>(&variable->state)) {
    variable = source_of_borrowed(tracer, tracer.builder[array->id].root);
  }
  return variable == nullptr ? nullptr : std::get_if<var::Listed>(&variable->state);
}

void prepare_write(Tracer& tracer, ValueId root) {
  Var source = source_of_borrowed(tracer, root);
  const auto input = tracer.inputs().find(root);
  if (tracer.outside.borrowed.empty() || (source == nullptr && input == tracer.inputs().end())) return;
  if (source != nullptr) tracer.outside.written_borrowed.insert(root);
  std::set<ValueId> others = borrowed_in_use(tracer);
  others.erase(root);
  if (others.empty()) return;
  CallOperands operands(tracer);
  const auto plan_for = [&](Var each) { return operands.find(std::get<var::Listed>(each->state)); };
  std::vector arrays{source != nullptr ? plan_for(source)
                                       : ObjectPlan{ObjectPlan::Kind::slot, input->second}};
  for (const ValueId other : others) arrays.push_back(plan_for(source_of_borrowed(tracer, other)));
  tracer.builder.call_routine(listed::keep_apart(std::move(arrays)), operands.values, {},
                              Why::listed_array_overlaps);
}

void write_back_borrowed(Tracer& tracer) {
  for (const ValueId root : std::exchange(tracer.outside.written_borrowed, {})) {
    CallOperands operands(tracer);
    ObjectPlan place = operands.find(std::get<var::Listed>(source_of_borrowed(tracer, root)->state));
    tracer.builder.call_routine(listed::write_back(std::move(place)), {operands.values[0], root}, {});
  }
}

void refuse_stale_inputs(const Tracer& tracer) {
  const Builder& builder = tracer.builder;
  if (std::ranges::none_of(tracer.outside.borrowed,
                           [&](const auto& each) { return builder.is_written(each.first); })) {
    return;
  }
  for (const auto& [value, slot] : tracer.inputs()) {
    if (builder.rank(value) == 0 && PyArray_CheckExact(tracer.slots()[slot])) {
      throw Unsupported(Why::listed_array_overlaps);
    }
  }
}

Gift::Gift(Tracer& tracer, CallOperands& operands, Var value, const Reason& refusal) : tracer_(tracer) {
  try {
    plan = operands.give(value, refusal);
  } catch (const Unsupported&) {
    if (!form_of_new_array(tracer, value)) throw;
    const ValueId root = tracer.as<var::Array>(value)->id;
    if (tracer.builder[root].root != root || tracer.inputs().contains(root) || !mentions_of(tracer, root) ||
        !is_alone(tracer)) {
      throw;
    }
    kept_ = root;
    operands.values.push_back(root);
    plan = {ObjectPlan::Kind::new_array, static_cast<uint32_t>(operands.values.size() - 1)};
  }
}

void Gift::borrow_from(const var::Listed& place) {
  const ValueId given = kept_.value();
  // Another root, since the exits before this one must still make an array.
  const ValueId copy = tracer_.builder.copy(given, tracer_.builder.layout(given));
  note_borrowed(tracer_, copy, place);
  tracer_.outside.lists_read_at_run_time.insert(place.list);
  Var borrowed = tracer_.array(copy);
  for (Var* mention : mentions_of(tracer_, given).value_or(std::vector<Var*>())) *mention = borrowed;
}

void note_appended(Tracer& tracer, Slot list, Var value) {
  const bool is_array = value->slot && PyArray_CheckExact(tracer.object_of(value).ptr());
  if (const std::optional<Form> form =
          is_array ? Form::of(tracer.object_of(value).ptr()) : form_of_new_array(tracer, value)) {
    tracer.outside.appended_arrays[list] = *form;
  }
}

}  // namespace jitscope::python
