#include "engine/python/capture/language/containers.h"

#include <algorithm>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/language/item_stores.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/language/short_searches.h"
#include "engine/python/capture/language/sorting.h"
#include "engine/python/capture/language/vector_folds.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/numpy/flat.h"
#include "engine/python/capture/numpy/indexing.h"
#include "engine/python/capture/numpy/library_calls.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_dicts.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// From so few items, a path forks for each.
constexpr size_t most_choices = 8;

py::object key_of(Tracer& tracer, Var key) {
  py::object value = tracer.value_of(key, "a dict key");
  py::hash(value);
  return value;
}

auto find_key(auto& dict, const py::object& key) {
  return std::ranges::find_if(dict.items,
                              [&](const auto& item) { return item.first.is(key) || item.first.equal(key); });
}

size_t position_in(Tracer& tracer, const Vars& items, Var index) {
  const int64_t position = tracer.integer_of(index, "an index");
  if (position < -std::ssize(items) || position >= std::ssize(items)) {
    throw Unsupported(Why::index_out_of_range);
  }
  return position < 0 ? items.size() + position : position;
}

Var slice_of(Tracer& tracer, const var::Sequence& sequence, Var index) {
  const SliceRange range = range_of_slice(tracer, index, std::ssize(sequence.items));
  Vars items;
  for (int64_t taken = 0; taken < range.count; ++taken) {
    items.push_back(sequence.items[range.start + taken * range.step]);
  }
  return tracer.make(var::Sequence{std::move(items), sequence.is_list});
}

/// A scalar that only the run knows.
bool is_computed(Tracer& tracer, Var index) {
  return !index->slot && tracer.as<var::Constant>(index) == nullptr && scalar_type_of(tracer, index);
}

/// Lets a guard index the caller's list, where its length or the position may change. Otherwise null.
Var fetch_by_position(Tracer& tracer, Var container, Var index) {
  const bool is_open = is_open_sequence(tracer, container);
  const bool varies = container->slot && tracer.as<var::Sequence>(container) != nullptr &&
                      tracer.as<var::Number>(index) != nullptr;
  if ((!is_open && !varies) || python_dtype(tracer, index) != DType::int64) return nullptr;
  if (tracer.as<var::Number>(index) == nullptr) {
    index = tracer.fetch({.kind = Guard::Kind::fetch_constant, .object = tracer.value_of(index, "an index")},
                         "an index");
  }
  Var item = tracer.fetch(
      {.kind = Guard::Kind::fetch_item_at, .subject = container->slot.value(), .other = index->slot.value()},
      "an item of " + tracer.label_of(container));
  if (item == nullptr) throw Unsupported(Why::index_out_of_range);
  return item;
}

/// The item at a position that the graph computes. Null unless they are scalars of one type, or tuples of
/// such.
Var pick(Tracer& tracer, const Vars& items, const Size& position) {
  Builder& builder = tracer.builder;
  const auto* model = tracer.as<var::Sequence>(items[0]);
  if (model != nullptr) {
    Vars picked;
    for (size_t column = 0; column < model->items.size(); ++column) {
      Vars candidates;
      for (Var item : items) {
        const auto* row = tracer.as<var::Sequence>(item);
        if (row == nullptr || row->is_list || row->items.size() != model->items.size()) return nullptr;
        candidates.push_back(row->items[column]);
      }
      if (picked.emplace_back(pick(tracer, candidates, position)) == nullptr) return nullptr;
    }
    return picked.empty() ? nullptr : tracer.tuple(std::move(picked));
  }
  const std::optional<ScalarType> type = scalar_type_of(tracer, items[0]);
  if (!type || !std::ranges::all_of(items, [&](Var item) { return scalar_type_of(tracer, item) == type; })) {
    return nullptr;
  }
  Var chosen = items[0];
  for (int64_t other = 1; other < std::ssize(items); ++other) {
    const ValueId is_it = builder.compare(Primitive::equal, position, other);
    const ValueId value = builder.scalar(
        Primitive::select, {is_it, scalar_value_of(tracer, items[other]), scalar_value_of(tracer, chosen)});
    chosen = chosen_scalar(tracer, value, is_it, items[other], chosen);
  }
  return chosen;
}

/// An object or an array from the caller's list, by a position that guards cannot follow. Otherwise null.
Var load_listed(Tracer& tracer, Var container, Var index) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, index);
  if (!type || !is_integer(type->dtype) || type->is_tensor) return nullptr;
  const bool is_fixed = tracer.as<var::Constant>(index) != nullptr;
  const std::optional<Form> form = listed_form(
      tracer, container, is_fixed ? std::optional(tracer.integer_of(index, "an index")) : std::nullopt);
  if (!form) return nullptr;
  const Size length = size_of(tracer, length_of(tracer, container), "a length");
  tracer.begin_op("");
  const Size position = checked_position(tracer, index, length);
  check_listed(tracer, container, position, *form);
  return take_listed(tracer, container, position, *form);
}

Var call_set_method(Tracer& tracer, Var self, const std::string& name, const Vars& arguments) {
  if ((name != "add" && name != "update") || arguments.size() != 1) return nullptr;
  add_to_set(tracer, self, name == "add" ? tracer.tuple(arguments) : arguments[0]);
  return tracer.constant(py::none());
}

Var call_dict_method(Tracer& tracer, Var self, const std::string& name, const Vars& arguments) {
  if ((name == "keys" || name == "values" || name == "items") && arguments.empty()) {
    return tracer.make(var::DictView{self, name});
  }
  const bool is_ordered = self->slot && !PyDict_CheckExact(tracer.object_of(self).ptr());
  if (name == "copy" && arguments.empty() && !is_ordered) return tracer.make(dict_of(tracer, self));
  if (name == "update" && arguments.size() == 1) {
    for (const auto& [key, value] : std::vector(dict_of(tracer, arguments[0]).items)) {
      store_item(tracer, self, tracer.constant(key), value);
    }
    return tracer.constant(py::none());
  }
  if (name != "get" || arguments.empty() || arguments.size() > 2) return nullptr;
  if (Var found = find_value(dict_of(tracer, self), key_of(tracer, arguments[0]))) return found;
  return arguments.size() == 2 ? arguments[1] : tracer.constant(py::none());
}

Var call_list_method(Tracer& tracer, Var self, const std::string& name, const Vars& arguments) {
  if ((name == "append" || name == "extend") && arguments.size() == 1) {
    const Vars added = name == "append" ? arguments : items_of(tracer, arguments[0]);
    Vars& items = own_list(tracer, self);
    items.insert(items.end(), added.begin(), added.end());
    return tracer.constant(py::none());
  }
  if (name == "copy" && arguments.empty()) return tracer.list(items_of(tracer, self));
  if (name == "reverse" && arguments.empty()) {
    std::ranges::reverse(own_list(tracer, self));
    return tracer.constant(py::none());
  }
  if (name == "insert" && arguments.size() == 2) {
    const int64_t given = tracer.integer_of(arguments[0], "an index");
    Vars& items = own_list(tracer, self);
    items.insert(items.begin() +
                     std::clamp<int64_t>(given < 0 ? given + std::ssize(items) : given, 0, std::ssize(items)),
                 arguments[1]);
    return tracer.constant(py::none());
  }
  if (name == "index" && arguments.size() == 1) {
    if (Var position = index_of_float(tracer, self, arguments[0])) return position;
    if (Var position = index_of_scalar(tracer, self, arguments[0])) return position;
  }
  if ((name == "index" || name == "count") && arguments.size() == 1) {
    const auto* sought = tracer.as<var::Constant>(arguments[0]);
    // Pinning numbers that change would capture again at each call.
    if (sought == nullptr || !PyUnicode_CheckExact(sought->value.ptr())) return nullptr;
    return tracer.constant(
        tracer.value_of(self, "a list that is searched").attr(name.c_str())(sought->value));
  }
  if (name != "pop" || arguments.size() > 1) return nullptr;
  Vars& items = own_list(tracer, self);
  const size_t position =
      position_in(tracer, items, arguments.empty() ? tracer.constant(py::int_(-1)) : arguments[0]);
  Var popped = items[position];
  items.erase(items.begin() + static_cast<ptrdiff_t>(position));
  return popped;
}

}  // namespace

var::Dict& dict_of(Tracer& tracer, Var variable) {
  auto* dict = tracer.as<var::Dict>(variable);
  if (dict == nullptr) throw Unsupported(Why::other_mapping);
  return *dict;
}

Vars& own_list(Tracer& tracer, Var variable) {
  auto* sequence = tracer.as<var::Sequence>(variable);
  if (is_open_sequence(tracer, variable)) refuse_change(tracer, variable);
  if (sequence == nullptr || !sequence->is_list) {
    throw Unsupported(Why::item_store);
  }
  if (variable->slot) refuse_change(tracer, variable);
  tracer.undo.will_change(variable);
  return sequence->items;
}

Var find_value(const var::Dict& dict, const py::object& key) {
  const auto found = find_key(dict, key);
  return found == dict.items.end() ? nullptr : found->second;
}

Var load_item(Tracer& tracer, Var container, Var index) {
  container = without_names(tracer, container);
  if (is_changed_list(tracer, container) ||
      (is_open_sequence(tracer, container) && is_computed(tracer, index))) {
    Var item = load_from_list(tracer, container, index);
    if (item == nullptr) item = load_listed(tracer, container, index);
    if (item == nullptr) throw Unsupported(Why::subscript);
    return item;
  }
  if (Var vector = vector_behind_flat(tracer, container)) return load_flat_item(tracer, vector, index);
  if (Var item = load_from_open_dict(tracer, container, index, nullptr)) return item;
  if (Var item = fetch_by_position(tracer, container, index)) return item;
  if (Var made = index_numpy_helper(tracer, container, index)) return made;
  if (Var item = call_special_method(tracer, container, "__getitem__", {{index}, {}})) return item;
  if (const auto* array = tracer.as<var::Array>(container)) {
    return placed(tracer, load_array_item(tracer, container, index), array->is_tensor);
  }
  if (const auto* sequence = tracer.as<var::Sequence>(container)) {
    if (tracer.as<var::Slice>(index) != nullptr) return slice_of(tracer, *sequence, index);
    constexpr size_t most_picked_from = 32;
    if (is_computed(tracer, index) && !sequence->items.empty() &&
        sequence->items.size() <= most_picked_from) {
      tracer.begin_op("");
      if (Var item =
              pick(tracer, sequence->items, checked_position(tracer, index, std::ssize(sequence->items)))) {
        return item;
      }
    }
    if (Var item = container->slot && is_computed(tracer, index) ? load_from_list(tracer, container, index)
                                                                 : nullptr) {
      return item;
    }
    if (sequence->items.size() > most_choices && is_computed(tracer, index)) {
      if (Var item = load_listed(tracer, container, index)) {
        tracer.outside.opened_lists.insert(container->slot.value());
        return item;
      }
    }
    return sequence->items[position_in(tracer, sequence->items, index)];
  }
  if (const auto* dict = tracer.as<var::Dict>(container)) {
    Var found = find_value(*dict, key_of(tracer, index));
    if (found == nullptr) throw Unsupported(Why::missing_key);
    return found;
  }
  const py::object known = tracer.known_value(container);
  if (!known || PyType_Check(known.ptr())) throw Unsupported(Why::subscript);
  return tracer.constant(py::object(known[tracer.value_of(index, "an index")]));
}

Var choose_item(Tracer& tracer, Var container, Var index) {
  const auto may_unroll = [](const OpenLoop* loop) {
    return loop->is_counted && loop->plan == LoopPlan::native;
  };
  const bool is_a_counter = std::ranges::any_of(
      tracer.path.frames, [&](const Frame& frame) { return std::ranges::any_of(frame.loops, may_unroll); });
  try {
    return load_item(tracer, container, index);
  } catch (const Unsupported& error) {
    const auto* sequence = tracer.as<var::Sequence>(container);
    const bool unrolls = is_a_counter && dynamic_cast<const NeedsConstant*>(&error) != nullptr;
    if (unrolls || sequence == nullptr || sequence->items.empty() || sequence->items.size() > most_choices ||
        !is_computed(tracer, index)) {
      throw;
    }
    tracer.begin_op("");
    const Size position = checked_position(tracer, index, std::ssize(sequence->items));
    Var chosen = sequence->items[0];
    for (int64_t other = 1; other < std::ssize(sequence->items); ++other) {
      const ValueId is_it = tracer.builder.compare(Primitive::equal, position, other);
      if (const std::optional<Scalar> known = tracer.builder.constant_of(is_it)) {
        if (known->as_integer() != 0) return sequence->items[other];
      } else {
        chosen = tracer.make(var::Choice{is_it, sequence->items[other], chosen});
      }
    }
    return chosen;
  }
}

void store_item(Tracer& tracer, Var container, Var index, Var value) {
  if (tracer.as<var::Array>(container) != nullptr) {
    store_array_item(tracer, container, index, value);
    return;
  }
  if (Var vector = vector_behind_flat(tracer, container)) {
    return store_flat_item(tracer, vector, index, value);
  }
  if (store_in_open_dict(tracer, container, index, value)) return;
  if (auto* dict = tracer.as<var::Dict>(container)) {
    const py::object key = key_of(tracer, index);
    const auto found = find_key(*dict, key);
    // `params["w"] -= step` puts back the array that it took out.
    if (found != dict->items.end() && found->second == value) return;
    if (container->slot) {
      if (found == dict->items.end()) refuse_change(tracer, container);
      return replace_item(tracer, container, found - dict->items.begin(), found->first, value);
    }
    tracer.undo.will_change(container);
    (found == dict->items.end() ? dict->items.emplace_back(key, nullptr) : *found).second = value;
    return;
  }
  const auto* sequence = tracer.as<var::Sequence>(container);
  if (container->slot && PyList_CheckExact(tracer.object_of(container).ptr()) &&
      (sequence == nullptr || is_computed(tracer, index))) {
    return store_in_list(tracer, container, index, value);
  }
  if (sequence != nullptr && sequence->is_list) {
    const size_t position = position_in(tracer, sequence->items, index);
    if (sequence->items[position] == value) return;
    if (container->slot) return replace_item(tracer, container, position, py::int_(position), value);
  }
  Vars& items = own_list(tracer, container);
  items[position_in(tracer, items, index)] = value;
}

bool contains(Tracer& tracer, Var container, Var item) {
  if (const auto* dict = tracer.as<var::Dict>(container)) {
    return find_value(*dict, key_of(tracer, item)) != nullptr;
  }
  if (const auto* sequence = tracer.as<var::Sequence>(container);
      sequence != nullptr && sequence->items.empty()) {
    return false;
  }
  const py::object sought = tracer.value_of(item, "an operand of 'in'");
  // A NaN is found by identity alone, which guards do not keep.
  if (sought.not_equal(sought)) throw Unsupported(Why::search_for_nan);
  return tracer.value_of(container, "an operand of 'in'").contains(sought);
}

Var membership(Tracer& tracer, Var container, Var item) {
  if (Var found = find_in_open_dict(tracer, container, item)) return found;
  if (Var found = find_in_array(tracer, container, item)) return found;
  const auto* rows = tracer.as<var::Sequence>(container);
  if (const auto* parts = tracer.as<var::Sequence>(item);
      parts != nullptr && rows != nullptr &&
      std::ranges::any_of(parts->items, [&](Var part) { return is_computed(tracer, part); })) {
    Var found = tracer.constant(py::bool_(false));
    for (Var row : rows->items) {
      const auto* other = tracer.as<var::Sequence>(row);
      if (other == nullptr) throw Unsupported(Why::search_among_objects);
      if (other->is_list != parts->is_list) continue;
      found = operate(tracer, Operator::bit_or, {found, operate(tracer, Operator::equal, {item, row})});
    }
    return found;
  }
  const auto is_int64 = [&](Var each) {
    const std::optional<ScalarType> type = scalar_type_of(tracer, each);
    return type && type->dtype == DType::int64 && !type->is_tensor;
  };
  const auto is_in_graph = [&](Var each) {
    return tracer.as<var::Runtime>(each) != nullptr || tracer.as<var::Array>(each) != nullptr;
  };
  const bool is_computed_int =
      is_int64(item) &&
      (tracer.as<var::Runtime>(item) != nullptr ||
       (rows != nullptr && (is_in_graph(item) || std::ranges::any_of(rows->items, is_in_graph)) &&
        std::ranges::all_of(rows->items, is_int64)));
  if (!is_computed_int) return tracer.constant(py::bool_(contains(tracer, container, item)));
  Var found = tracer.constant(py::bool_(false));
  for (Var candidate : items_of(tracer, container)) {
    if (!python_dtype(tracer, candidate) && !is_int64(candidate)) {
      throw NeedsConstant(Why::search_among_objects);
    }
    Var is_it = truth_of(tracer, operate(tracer, Operator::equal, {item, candidate}));
    found = operate(tracer, Operator::bit_or, {found, is_it});
  }
  return found;
}

Var grow_pythons_list(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments) {
  if ((name != "append" && name != "extend") || !self->slot ||
      !PyList_CheckExact(tracer.object_of(self).ptr()) || arguments.positional.size() != 1 ||
      !arguments.keywords.empty() || !may_touch_containers(tracer)) {
    return nullptr;
  }
  Var added = arguments.positional[0];
  if (name == "append") {
    append_to_list(tracer, self, added);
  } else {
    // Each array or list in it would have to be shown to come only once.
    const auto* sequence = added->slot ? nullptr : tracer.as<var::Sequence>(added);
    const auto is_plain = [&](Var each) { return each->slot || scalar_type_of(tracer, each); };
    if (sequence == nullptr || !std::ranges::all_of(sequence->items, is_plain)) refuse_change(tracer, self);
    for (Var item : sequence->items) append_to_list(tracer, self, item);
  }
  return tracer.constant(py::none());
}

Var call_container_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments) {
  if (Var none = grow_pythons_list(tracer, self, name, arguments)) return none;
  if (name == "get" && arguments.positional.size() == 2 && arguments.keywords.empty()) {
    if (Var found = load_from_open_dict(tracer, self, arguments.positional[0], arguments.positional[1])) {
      return found;
    }
  }
  if (Var none = name == "sort" ? sort_in_place(tracer, arguments.with_first(self)) : nullptr) return none;
  auto* call_method = tracer.as<var::Dict>(self) != nullptr ? call_dict_method : call_list_method;
  if (tracer.as<var::Set>(self) != nullptr) call_method = call_set_method;
  Var result = arguments.keywords.empty() ? call_method(tracer, self, name, arguments.positional) : nullptr;
  if (result == nullptr) throw Unsupported(Why::container_method, name);
  return result;
}

Var length_of(Tracer& tracer, Var container) {
  container = without_names(tracer, container);
  if (const auto* sequence = tracer.as<var::Sequence>(container)) {
    return from_size(tracer, std::ssize(sequence->items));
  }
  if (const auto* dict = tracer.as<var::Dict>(container)) return from_size(tracer, std::ssize(dict->items));
  if (is_changed_list(tracer, container)) return length_of_changed_list(tracer, container);
  if (is_open_sequence(tracer, container)) return tracer.length_of(container);
  if (const auto* array = tracer.as<var::Array>(container)) {
    return tracer.builder.rank(array->id) > 0 ? from_size(tracer, tracer.builder.shape(array->id)[0])
                                              : nullptr;
  }
  const py::object known = tracer.known_value(container);
  return known ? tracer.constant(py::int_(py::len(known))) : nullptr;
}

void add_to_set(Tracer& tracer, Var set, Var items) {
  auto* own = tracer.as<var::Set>(set);
  if (own == nullptr) refuse_change(tracer, set);
  py::object added = tracer.value_of(items, "an item of a set");
  for (const py::handle item : added) {
    py::hash(item);
    if (item.not_equal(item)) throw Unsupported(Why::nan_in_set);
  }
  tracer.undo.will_change(set);
  own->additions.push_back(std::move(added));
}

void refuse_change(Tracer& tracer, Var container) {
  throw Unsupported(Why::container_change, tracer.label_of(container));
}

}  // namespace jitscope::python
