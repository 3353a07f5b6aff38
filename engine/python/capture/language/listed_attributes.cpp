#include "engine/python/capture/language/listed_attributes.h"

#include <algorithm>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/instances.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/routines/listed_access.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

Reason failure_at(const Tracer& tracer, const var::Listed& place) {
  return {Why::listed_attribute, tracer.label_of(place.list), to_utf8(place.attribute)};
}

[[noreturn]] void refuse(Tracer& tracer, const var::Listed& place) {
  close_list(tracer, place.list);
  throw Unsupported(Why::attribute, to_utf8(place.attribute));
}

var::Listed attribute_of(const var::Listed& item, const py::object& name) {
  return {.list = item.list, .position = item.position, .attribute = name, .way = item.way};
}

/// What is at that place, if this is the list's item. It may be null.
py::object found_from(py::object item, const var::Listed& place) {
  const auto follow = [&](const py::object& name) {
    if (item) item = py::reinterpret_steal<py::object>(read_plain_attribute(item.ptr(), name.ptr()));
  };
  std::ranges::for_each(place.way, follow);
  follow(place.attribute);
  return item;
}

/// Those that the attribute has in some of the items. Empty if one has none.
std::vector<Form> likely_forms(const Tracer& tracer, const var::Listed& place) {
  std::vector<Form> forms;
  for (const py::object& item : sample_of(tracer.slots()[place.list])) {
    const py::object value = found_from(item, place);
    const std::optional<Form> form = value ? Form::of(value.ptr()) : std::nullopt;
    if (!form) return {};
    if (std::ranges::count(forms, *form) == 0) forms.push_back(*form);
  }
  return forms;
}

/// The objects to which this path has assigned the attribute, or perhaps an item of their `__dict__`. That
/// waits for an exit.
std::vector<Slot> owners_with_stores(const Tracer& tracer, const py::object& name) {
  std::vector<Slot> owners;
  for (const AttributeStore& store : tracer.path.stores) {
    if (!store.is_global && store.name.equal(name)) owners.push_back(store.owner->slot.value());
  }
  return owners;
}

/// Null unless the attribute seems to hold instances of one class.
Var load_nested_instance(Tracer& tracer, const var::Listed& item, const var::Listed& place) {
  // A chain that a loop follows would never come round.
  constexpr size_t longest_way = 3;
  const py::object first = found_from(py::reinterpret_borrow<py::object>(tracer.object_of(item.model)),
                                      {.attribute = place.attribute});
  const auto is_alike = [&](const py::object& each) {
    const py::object held = found_from(each, place);
    return held && Py_TYPE(held.ptr()) == Py_TYPE(first.ptr());
  };
  if (!first || !is_plain_instance(first.ptr()) || item.way.size() == longest_way ||
      !std::ranges::all_of(sample_of(tracer.slots()[place.list]), is_alike)) {
    return nullptr;
  }
  Var model = tracer.fetch(
      {.kind = Kind::fetch_attribute, .subject = item.model->slot.value(), .object = place.attribute},
      tracer.label_of(item.model) + "." + to_utf8(place.attribute));
  var::Listed nested{.list = item.list, .position = item.position, .way = item.way};
  nested.way.push_back(place.attribute);
  const Form form = take_as_model(tracer, nested, model);
  CallOperands operands(tracer);
  ObjectPlan plan = operands.find(place);
  const auto others = std::make_shared<const std::vector<Slot>>(owners_with_stores(tracer, place.attribute));
  tracer.builder.call_routine(listed::read(std::move(plan), {form}, others), operands.values, {},
                              failure_at(tracer, place));
  return tracer.make(std::move(nested));
}

/// An exit could no longer find the arrays and instances that were taken from that attribute. False if the
/// program will read one again.
bool drop_arrays_from(Tracer& tracer, const py::object& name) {
  const auto is_from_there = [&](Var each) {
    const var::Listed* place = listed_behind(tracer, each);
    return place != nullptr &&
           (place->attribute.is(name) ||
            std::ranges::any_of(place->way, [&](const py::object& step) { return step.is(name); }));
  };
  for (Frame& frame : tracer.path.frames) {
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      const LocalId id{frame.code.get(), local};
      if (frame.code->is_live(frame.current, local) || tracer.hints.kept_locals.contains(id) ||
          !Path().reaches(frame.locals[local], is_from_there)) {
        continue;
      }
      frame.locals[local] = nullptr;
      tracer.dropped_locals.note_dropped_at_join(id);
    }
  }
  bool is_in_use = false;
  tracer.path.for_each_root([&](Var root) { is_in_use = is_in_use || Path().reaches(root, is_from_there); });
  return !is_in_use;
}

}  // namespace

Var load_listed_attribute(Tracer& tracer, Var owner, const py::object& name, bool may_fork) {
  const var::Listed item = *tracer.as<var::Listed>(owner);
  const var::Listed place = attribute_of(item, name);
  tracer.begin_op("");
  if (Var member = member_of(tracer, item.type, name)) {
    tracer.guard_type(member);
    if (Py_IS_TYPE(tracer.object_of(member).ptr(), &PyProperty_Type)) {
      return call(tracer, load_attribute(tracer, member, owned(PyUnicode_InternFromString("fget"))),
                  {{owner}, {}});
    }
    if (PyFunction_Check(tracer.object_of(member).ptr())) {
      if (!owners_with_stores(tracer, name).empty()) refuse(tracer, place);
      CallOperands operands(tracer);
      ObjectPlan plan = operands.find(place);
      tracer.builder.call_routine(listed::test_method(std::move(plan), member->slot.value()), operands.values,
                                  {}, failure_at(tracer, place));
      return tracer.make(var::Method{owner, to_utf8(name), member});
    }
  }
  if (Var nested = load_nested_instance(tracer, item, place)) return nested;
  const std::vector<Form> forms = likely_forms(tracer, place);
  const bool are_numbers = std::ranges::none_of(forms, &Form::is_array);
  if (forms.empty() || forms.size() > (may_fork && are_numbers ? 2 : 1)) refuse(tracer, place);
  return read_listed(tracer, place, forms, owners_with_stores(tracer, name), failure_at(tracer, place));
}

void store_listed_attribute(Tracer& tracer, Var owner, const py::object& name, Var value) {
  const var::Listed item = *tracer.as<var::Listed>(owner);
  const var::Listed place = attribute_of(item, name);
  if (!tracer.observe({.kind = Kind::stores_plainly, .subject = item.model->slot.value(), .object = name})) {
    refuse(tracer, place);
  }
  // `body.speed += push` puts back the array that it took out. Only an attribute of the class would then be a
  // new one.
  const auto* array = tracer.as<var::Array>(value);
  Var source = array == nullptr ? nullptr : source_of_borrowed(tracer, array->id);
  const auto* from = source == nullptr ? nullptr : tracer.as<var::Listed>(source);
  const auto position_of = [&](const var::Listed& each) {
    return size_of(tracer, each.position, "a position");
  };
  if (from != nullptr && from->list == item.list && position_of(*from) == position_of(item) &&
      from->attribute.is(name) &&
      std::ranges::equal(from->way, item.way,
                         [](const py::object& a, const py::object& b) { return a.is(b); }) &&
      member_of(tracer, item.type, name) == nullptr) {
    return;
  }
  tracer.begin_op("");
  CallOperands operands(tracer);
  ObjectPlan plan = operands.find(place);
  const Reason refusal(Why::attribute_store, to_utf8(name));
  Gift gift(tracer, operands, value, refusal);
  const auto others = std::make_shared<std::vector<Slot>>();
  tracer.outside.listed_stores.emplace_back(name, others);
  tracer.builder.call_routine(listed::assign(std::move(plan), gift.plan, others), operands.values, {},
                              failure_at(tracer, place));
  if (!drop_arrays_from(tracer, name)) throw Unsupported(refusal);
  if (gift.is_kept()) gift.borrow_from(place);
}

void keep_listed_stores_apart(Tracer& tracer) {
  const std::vector<Guard>& guards = tracer.guards().checks;
  for (const auto& [name, others] : tracer.outside.listed_stores) {
    *others = tracer.outside.dicts();
    for (const Guard& guard : guards) {
      const bool knows_it = (guard.kind == Kind::fetch_attribute || guard.kind == Kind::stores_plainly) &&
                            guard.object.equal(name);
      if (knows_it && !tracer.outside.models.contains(guard.subject)) others->push_back(guard.subject);
    }
  }
}

}  // namespace jitscope::python
