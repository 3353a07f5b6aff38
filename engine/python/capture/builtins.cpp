#include "engine/python/capture/builtins.h"

#include <algorithm>
#include <array>

#include "engine/python/capture/calls.h"
#include "engine/python/capture/containers.h"
#include "engine/python/capture/numpy_values.h"
#include "engine/python/capture/objects.h"
#include "engine/python/capture/operators.h"

namespace jitscope::python {
namespace {

constexpr std::array<std::string_view, 10> pure_builtins{"bool", "complex", "divmod", "float", "int",
                                                         "max",  "min",     "pow",    "range", "round"};

Var length(Tracer& tracer, const Vars& arguments) {
  Var sized = without_names(tracer, arguments[0]);
  const auto as_int = [&](auto count) { return tracer.constant(py::int_(count)); };
  if (const auto* sequence = tracer.as<var::Sequence>(sized)) return as_int(sequence->items.size());
  if (const auto* dict = tracer.as<var::Dict>(sized)) return as_int(dict->items.size());
  if (const auto* constant = tracer.as<var::Constant>(sized)) return as_int(py::len(constant->value));
  const auto* array = tracer.as<var::Array>(sized);
  return array != nullptr && tracer.builder.rank(array->id) > 0
             ? as_int(tracer.builder.shape(array->id)[0].value())
             : nullptr;
}

Var sum(Tracer& tracer, const Vars& arguments) {
  Var total = arguments.size() == 2 ? arguments[1] : tracer.constant(py::int_(0));
  if (const auto* start = tracer.as<var::Constant>(total);
      start != nullptr && PyUnicode_Check(start->value.ptr())) {
    return nullptr;
  }
  for (Var item : items_of(tracer, arguments[0])) total = operate(tracer, Operator::add, {total, item});
  return total;
}

Var zip(Tracer& tracer, const Vars& arguments, bool strict) {
  std::vector<var::Iterator*> sources;
  for (Var argument : arguments) sources.push_back(tracer.as<var::Iterator>(iterate(tracer, argument)));
  return tracer.make(var::Iterator{[&tracer, sources, strict]() -> Var {
    Vars items;
    for (var::Iterator* source : sources) {
      Var item = source->next();
      if (item == nullptr && !strict) return nullptr;
      if (item != nullptr) items.push_back(item);
    }
    if (!items.empty() && items.size() != sources.size()) {
      throw Unsupported("the arguments of a strict zip differ in length");
    }
    return items.empty() ? nullptr : tracer.tuple(std::move(items));
  }});
}

Var enumerate(Tracer& tracer, const Vars& arguments) {
  auto* source = tracer.as<var::Iterator>(iterate(tracer, arguments[0]));
  Var count =
      tracer.constant(py::int_(arguments.size() == 2 ? tracer.integer_of(arguments[1], "a start") : 0));
  return tracer.make(var::Iterator{[&tracer, source, count]() mutable -> Var {
    Var item = source->next();
    if (item == nullptr) return nullptr;
    return tracer.tuple(
        {std::exchange(count, operate(tracer, Operator::add, {count, tracer.constant(py::int_(1))})), item});
  }});
}

Var reversed(Tracer& tracer, const Vars& arguments) {
  Var source = without_names(tracer, arguments[0]);
  Var count = tracer.as<var::Dict>(source) == nullptr ? length(tracer, arguments) : nullptr;
  if (count == nullptr) return nullptr;
  if (tracer.as<var::Sequence>(source) == nullptr) {
    iterate(tracer, source);  // Refuses what is too long to unroll.
  }
  return tracer.make(var::Iterator{[&tracer, source, left = tracer.integer_of(count, "a length")]() mutable {
    return left == 0 ? nullptr : load_item(tracer, source, tracer.constant(py::int_(--left)));
  }});
}

Var to_tuple(Tracer& tracer, const Vars& arguments) {
  const auto* sequence = arguments.empty() ? nullptr : tracer.as<var::Sequence>(arguments[0]);
  if (sequence != nullptr && !sequence->is_list) return arguments[0];
  return tracer.tuple(arguments.empty() ? Vars{} : items_of(tracer, arguments[0]));
}

Var to_slice(Tracer& tracer, const Vars& arguments) {
  Var none = tracer.constant(py::none());
  Vars parts = arguments.size() == 1 ? Vars{none, arguments[0]} : arguments;
  parts.resize(3, none);
  return tracer.make(var::Slice{std::move(parts)});
}

/// Null for an object of the user's, whose class may change its bases or lie about itself.
py::object builtin_type_of(Tracer& tracer, Var variable) {
  const auto type = [](PyTypeObject& raw) {
    return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(&raw));
  };
  if (const auto* constant = tracer.as<var::Constant>(variable)) return py::type::of(constant->value);
  if (const auto* sequence = tracer.as<var::Sequence>(variable)) {
    return type(sequence->is_list ? PyList_Type : PyTuple_Type);
  }
  if (tracer.as<var::Dict>(variable) != nullptr) return type(PyDict_Type);
  if (tracer.as<var::Number>(variable) != nullptr) return py::type::of(tracer.object_of(variable));
  const auto* array = tracer.as<var::Array>(variable);
  if (array == nullptr) return {};
  return array->is_scalar ? descriptor_of(tracer.builder.dtype(array->id)).attr("type") : type(PyArray_Type);
}

Var is_instance(Tracer& tracer, const Vars& arguments) {
  const py::object type = builtin_type_of(tracer, arguments[0]);
  const py::object classes = tracer.known_value(arguments[1]);
  if (!type || !classes) return nullptr;
  const int answer = PyObject_IsSubclass(type.ptr(), classes.ptr());
  if (answer < 0) throw py::error_already_set();
  return tracer.constant(py::bool_(answer == 1));
}

Var make_super(Tracer& tracer, const Vars& arguments) {
  const bool are_objects =
      tracer.as<var::Object>(arguments[0]) != nullptr && tracer.as<var::Object>(arguments[1]) != nullptr;
  if (!are_objects || PyType_Check(tracer.object_of(arguments[0]).ptr()) == 0) return nullptr;
  return tracer.make(var::Super{arguments[0], arguments[1]});
}

struct Builtin {
  std::string_view name;
  size_t least_arguments;
  size_t most_arguments;
  Var (*capture)(Tracer&, const Vars&);
};

constexpr auto builtins = std::to_array<Builtin>({
    {"abs", 1, 1,
     [](Tracer& tracer, const Vars& arguments) { return operate(tracer, Operator::absolute, arguments); }},
    {"enumerate", 1, 2, enumerate},
    {"isinstance", 2, 2, is_instance},
    {"len", 1, 1, length},
    {"list", 0, 1,
     [](Tracer& tracer, const Vars& arguments) {
       return tracer.list(items_of(tracer, to_tuple(tracer, arguments)));
     }},
    {"reversed", 1, 1, reversed},
    {"slice", 1, 3, to_slice},
    {"sum", 1, 2, sum},
    {"super", 2, 2, make_super},
    {"tuple", 0, 1, to_tuple},
});

/// `float(x.sum())` and its like, where the conversion cannot fail.
Var convert_scalar(Tracer& tracer, const py::object& type, const std::string& name, Var argument) {
  const auto* array = tracer.as<var::Array>(argument);
  if (array == nullptr || argument->slot || tracer.builder.rank(array->id) != 0) return nullptr;
  const DType dtype = tracer.builder.dtype(array->id);
  const bool is_safe = name == "bool" || name == "complex" || (name == "float" && !is_complex(dtype)) ||
                       (name == "int" && !is_inexact(dtype));
  return is_safe ? python_number(tracer, array->id, type) : nullptr;
}

}  // namespace

Var call_builtin(Tracer& tracer, const py::object& builtin, const std::string& name,
                 const Arguments& arguments) {
  const auto& [positional, keywords] = arguments;
  if (name == "zip" && (keywords.empty() || (keywords.size() == 1 && keywords[0].first == "strict"))) {
    return zip(tracer, positional, !keywords.empty() && truth(tracer, keywords[0].second));
  }
  if (name == "dict" && positional.empty()) {
    var::Dict dict;
    for (const auto& [keyword, value] : keywords) dict.items.emplace_back(py::str(keyword), value);
    return tracer.make(std::move(dict));
  }
  if (!keywords.empty()) return nullptr;
  if (std::ranges::find(pure_builtins, name) != pure_builtins.end()) {
    if (Var converted =
            positional.size() == 1 ? convert_scalar(tracer, builtin, name, positional[0]) : nullptr) {
      return converted;
    }
    // max and min give back one of their arguments, and a copy of a list would not be that list.
    const bool picks = name == "max" || name == "min";
    Var result = call_on_values(tracer, builtin, arguments, name);
    return picks && tracer.as<var::Sequence>(result) != nullptr ? nullptr : result;
  }
  const auto* row = std::ranges::find(builtins, name, &Builtin::name);
  if (row == builtins.end() || positional.size() < row->least_arguments ||
      positional.size() > row->most_arguments) {
    return nullptr;
  }
  return row->capture(tracer, positional);
}

}  // namespace jitscope::python
