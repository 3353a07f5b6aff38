#include "engine/python/capture/containers.h"

#include <algorithm>
#include <memory>

#include "engine/python/capture/numpy_indexing.h"
#include "engine/python/capture/objects.h"

namespace jitscope::python {
namespace {

/// Enough for the axes of an array, the components of a vector or the stages of a solver.
constexpr int64_t longest_unrolled_loop = 8;
constexpr int64_t most_unrolled_iterations = 64;

[[noreturn]] void refuse_change(Tracer& tracer, Var container) {
  throw Unsupported("a change to " + tracer.label_of(container) +
                    ", which outlives the call, is not compiled");
}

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
    throw Unsupported("an index is out of range");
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

/// `item_at` gives null past the end.
Var counting(Tracer& tracer, std::function<Var(size_t)> item_at) {
  return tracer.make(var::Iterator{[item_at = std::move(item_at), next = size_t{0}, ended = false]() mutable {
    Var item = ended ? nullptr : item_at(next++);
    ended = item == nullptr;
    return item;
  }});
}

Var iterate_dict(Tracer& tracer, const var::Dict& dict, const std::string& method) {
  return counting(tracer, [&tracer, &dict, method, size = dict.items.size()](size_t position) -> Var {
    if (dict.items.size() != size) throw Unsupported("a dict changes size while it is iterated");
    if (position == size) return nullptr;
    const auto& [key, value] = dict.items[position];
    if (method == "values") return value;
    return method == "keys" ? tracer.constant(key) : tracer.tuple({tracer.constant(key), value});
  });
}

Var iterate_by_index(Tracer& tracer, Var iterable, int64_t length) {
  tracer.iterations_unrolled += length;
  if (length > longest_unrolled_loop) {
    throw Unsupported("a loop of over " + std::to_string(longest_unrolled_loop) +
                      " iterations is not compiled");
  }
  if (tracer.iterations_unrolled > most_unrolled_iterations) {
    throw Unsupported("the loops are too many to unroll");
  }
  return counting(tracer, [&tracer, iterable, length](size_t position) {
    return std::cmp_less(position, length) ? load_item(tracer, iterable, tracer.constant(py::int_(position)))
                                           : nullptr;
  });
}

Var call_dict_method(Tracer& tracer, Var self, const std::string& name, const Vars& arguments) {
  if ((name == "keys" || name == "values" || name == "items") && arguments.empty()) {
    return tracer.make(var::DictView{self, name});
  }
  if (name == "copy" && arguments.empty()) return tracer.make(dict_of(tracer, self));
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
  if (dict == nullptr) throw Unsupported("a mapping other than a dict is not compiled");
  return *dict;
}

Vars& own_list(Tracer& tracer, Var variable) {
  auto* sequence = tracer.as<var::Sequence>(variable);
  if (sequence == nullptr || !sequence->is_list) {
    throw Unsupported("an item is assigned to neither an array, a list nor a dict");
  }
  if (variable->slot) refuse_change(tracer, variable);
  return sequence->items;
}

Var find_value(const var::Dict& dict, const py::object& key) {
  const auto found = find_key(dict, key);
  return found == dict.items.end() ? nullptr : found->second;
}

Var load_item(Tracer& tracer, Var container, Var index) {
  container = without_names(tracer, container);
  if (Var item = call_special_method(tracer, container, "__getitem__", {{index}, {}})) return item;
  if (tracer.as<var::Array>(container) != nullptr) return load_array_item(tracer, container, index);
  if (const auto* sequence = tracer.as<var::Sequence>(container)) {
    if (tracer.as<var::Slice>(index) != nullptr) return slice_of(tracer, *sequence, index);
    return sequence->items[position_in(tracer, sequence->items, index)];
  }
  if (const auto* dict = tracer.as<var::Dict>(container)) {
    Var found = find_value(*dict, key_of(tracer, index));
    if (found == nullptr) throw Unsupported("a dict lacks the key that is read");
    return found;
  }
  const auto* constant = tracer.as<var::Constant>(container);
  if (constant == nullptr || PyType_Check(constant->value.ptr())) {
    throw Unsupported("a subscript of this object is not compiled");
  }
  return tracer.constant(py::object(constant->value[tracer.value_of(index, "an index")]));
}

void store_item(Tracer& tracer, Var container, Var index, Var value) {
  if (tracer.as<var::Array>(container) != nullptr) {
    store_array_item(tracer, container, index, value);
    return;
  }
  if (auto* dict = tracer.as<var::Dict>(container)) {
    const py::object key = key_of(tracer, index);
    const auto found = find_key(*dict, key);
    // `params["w"] -= step` puts back the array that it took out.
    if (found != dict->items.end() && found->second == value) return;
    if (container->slot) refuse_change(tracer, container);
    (found == dict->items.end() ? dict->items.emplace_back(key, nullptr) : *found).second = value;
    return;
  }
  const auto* sequence = tracer.as<var::Sequence>(container);
  if (sequence != nullptr && sequence->is_list &&
      sequence->items[position_in(tracer, sequence->items, index)] == value) {
    return;
  }
  Vars& items = own_list(tracer, container);
  items[position_in(tracer, items, index)] = value;
}

bool contains(Tracer& tracer, Var container, Var item) {
  if (const auto* dict = tracer.as<var::Dict>(container)) {
    return find_value(*dict, key_of(tracer, item)) != nullptr;
  }
  const py::object sought = tracer.value_of(item, "an operand of 'in'");
  // A NaN is found by identity alone, which guards do not keep.
  if (sought.not_equal(sought)) throw Unsupported("a search for NaN is not compiled");
  return tracer.value_of(container, "an operand of 'in'").contains(sought);
}

Var call_container_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments) {
  const auto call_method = tracer.as<var::Dict>(self) != nullptr ? call_dict_method : call_list_method;
  Var result = arguments.keywords.empty() ? call_method(tracer, self, name, arguments.positional) : nullptr;
  if (result == nullptr) throw Unsupported("this call of the method ." + name + " is not compiled");
  return result;
}

Var iterate(Tracer& tracer, Var iterable) {
  iterable = without_names(tracer, iterable);
  if (tracer.as<var::Iterator>(iterable) != nullptr) return iterable;
  if (const auto* sequence = tracer.as<var::Sequence>(iterable)) {
    return counting(tracer, [sequence](size_t position) {
      return position < sequence->items.size() ? sequence->items[position] : nullptr;
    });
  }
  if (const auto* dict = tracer.as<var::Dict>(iterable)) return iterate_dict(tracer, *dict, "keys");
  if (const auto* view = tracer.as<var::DictView>(iterable)) {
    return iterate_dict(tracer, dict_of(tracer, view->dict), view->method);
  }
  if (const auto* array = tracer.as<var::Array>(iterable);
      array != nullptr && tracer.builder.rank(array->id) > 0) {
    return iterate_by_index(tracer, iterable, tracer.builder.shape(array->id)[0].value());
  }
  const auto* constant = tracer.as<var::Constant>(iterable);
  if (constant == nullptr || !PyRange_Check(constant->value.ptr())) {
    throw Unsupported("a loop over this object is not compiled");
  }
  return iterate_by_index(tracer, iterable, static_cast<int64_t>(py::len(constant->value)));
}

Vars items_of(Tracer& tracer, Var iterable) {
  var::Iterator& iterator = *tracer.as<var::Iterator>(iterate(tracer, iterable));
  Vars items;
  while (Var item = iterator.next()) items.push_back(item);
  return items;
}

}  // namespace jitscope::python
