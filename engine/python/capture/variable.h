#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/python/guard.h"

namespace jitscope::python {

struct Variable;
/// Owned by the Tracer. Two that are equal stand for one Python object; null is CPython's NULL.
using Var = Variable*;
using Vars = std::vector<Var>;

/// What capture knows of a Python object.
namespace var {

/// In a slot, and not guarded yet: whatever is only passed along costs no guard.
struct Unread {};
/// Immutable and known by value.
struct Constant {
  py::object value;
};
/// A Python int or float that may differ from call to call. Guards compute with it.
struct Number {};
struct Array {
  ValueId id = 0;
  /// A NumPy scalar, not an array of rank 0.
  bool is_scalar = false;
};
/// `type(scalar)`: a Python number that is known only at run time, and so can only be handed back.
struct Converted {
  Var scalar = nullptr;
  py::object type;
};
struct Sequence {
  Vars items;
  bool is_list = false;
};
struct Dict {
  std::vector<std::pair<py::object, Var>> items;
};
struct Slice {
  Vars parts;
};
struct Function {
  py::object code;
  /// The function itself, or the one that defined it during this call: they share their globals.
  Slot globals_owner = 0;
  /// Only for a function defined during this call; guards fetch those of any other.
  Var defaults = nullptr;
  Var keyword_defaults = nullptr;
  Var closure = nullptr;
};
struct Cell {
  Var content = nullptr;
  /// For a cell that existed before the call.
  std::optional<Guard> fetch;
  std::string name;
};
/// A method of an array, a container or a ufunc, or else `function` bound to an instance.
struct Method {
  Var self = nullptr;
  std::string name;
  Var function = nullptr;
};
/// `super()` in a method of `owner`.
struct Super {
  Var owner = nullptr;
  Var self = nullptr;
};
/// A module, a class or an instance, of which guards fetch attributes.
struct Object {};
struct Iterator {
  /// Null at the end.
  std::function<Var()> next;
};
/// `keys()`, `values()` or `items()`.
struct DictView {
  Var dict = nullptr;
  std::string method;
};

}  // namespace var

struct Variable {
  using State = std::variant<var::Unread, var::Constant, var::Number, var::Array, var::Converted,
                             var::Sequence, var::Dict, var::Slice, var::Function, var::Cell, var::Method,
                             var::Super, var::Object, var::Iterator, var::DictView>;
  State state;
  /// Set if the object existed before the call.
  std::optional<Slot> slot;
};

struct Arguments {
  Vars positional;
  std::vector<std::pair<std::string, Var>> keywords;

  [[nodiscard]] Arguments with_first(Var self) const {
    Arguments result = *this;
    result.positional.insert(result.positional.begin(), self);
    return result;
  }
};

}  // namespace jitscope::python
