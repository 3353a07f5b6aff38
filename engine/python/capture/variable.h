#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/graph/bounds.h"
#include "engine/graph/graph.h"
#include "engine/ops/sparse.h"
#include "engine/python/bytecode/cursor.h"
#include "engine/python/guards/guard.h"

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
  /// Its value, if it is constant and has at most one item.
  py::object frozen;
  /// The value is then that of its payload.
  bool is_tensor = false;
};
/// One of SciPy's, or a RowTensor. Those that a graph makes differ from their source only in their values.
struct Sparse {
  /// The object whose structure it has.
  Slot source = 0;
  ops::SparseArray structure;
  /// In place of `structure.values`, so that paths can join.
  Var values = nullptr;
  bool is_tensor = false;
};
/// A Python bool, int or float that the graph computes, as a bool, int64 or float64.
struct Runtime {
  ValueId id = 0;
};

/// A Python complex that is no Constant. Its parts are Python floats.
struct Complex {
  Var real = nullptr;
  Var imaginary = nullptr;
};

/// One of two objects of different types. The path forks before anything else sees it.
struct Choice {
  ValueId condition = 0;
  Var if_true = nullptr;
  Var if_false = nullptr;
};

/// A local that is of another type on each of the paths that have joined. See mixed_locals.h.
struct Mixed {
  /// An int: the LocalType of the alternative that it is.
  Var tag = nullptr;
  Vars alternatives;
};

/// Stands for the result of a Python function, whose frame comes next.
struct Entering {
  Var function = nullptr;
  Vars parameters;
};

struct Range {
  Var start = nullptr;
  Var stop = nullptr;
  Var step = nullptr;
};

/// Of constants. See `set_of`.
struct Set {
  std::vector<py::object> additions;
};

struct Sequence {
  Vars items;
  bool is_list = false;
  /// Where a list display or comprehension made it.
  std::vector<int> birthplace;
};
/// One made during the call; any other is an Object.
struct NamedTuple {
  Var type = nullptr;
  /// A plain tuple.
  Var items = nullptr;
};
/// One made during the call, of a class that `builds_plain_objects`.
struct Instance {
  Var type = nullptr;
  /// A Dict.
  Var attributes = nullptr;
};
/// An object that the run finds in a list. See listed_objects.h.
struct Listed {
  Slot list = 0;
  /// An int, and not negative.
  Var position = nullptr;
  /// If set, it is this attribute of that item.
  py::object attribute;
  /// For an instance: its class, and an item like it. Both are in slots.
  Var type = nullptr;
  Var model = nullptr;
  /// The attributes that lead from the item to the instance that is meant, or whose `attribute` is.
  std::vector<py::object> way;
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
  /// As `make_function` takes them, or None.
  Var annotations = nullptr;
};
/// One made during the call; any other is an Object.
struct Cell {
  Var content = nullptr;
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
  IteratorKind kind = IteratorKind::range;
  Vars parts;
  /// Where it started, which a loop would otherwise forget.
  Bounds start;
  /// Whether a `for` loop has taken it.
  bool is_looped = false;
  /// Whether that loop is traced item by item.
  bool is_unrolled = false;
};

/// A generator expression that has not started.
struct Generator {
  Var function = nullptr;
  /// What its outermost `for` loops over.
  Var source = nullptr;
};

/// An `np.errstate` that only ignores, made for a `with`. An exit inside the block enters it in earnest.
struct ErrorState {
  Var type = nullptr;
  FloatFlags ignored = 0;
  bool is_entered = false;
};

/// `keys()`, `values()` or `items()`.
struct DictView {
  Var dict = nullptr;
  std::string method;
};

}  // namespace var

struct Variable {
  using State = std::variant<var::Unread, var::Constant, var::Number, var::Array, var::Sparse, var::Runtime,
                             var::Choice, var::Entering, var::Range, var::Set, var::Sequence, var::Dict,
                             var::Slice, var::Function, var::Cell, var::Method, var::Super, var::Object,
                             var::Iterator, var::DictView, var::NamedTuple, var::Instance, var::Complex,
                             var::ErrorState, var::Generator, var::Listed, var::Mixed>;
  State state;
  /// Set if the object existed before the call.
  std::optional<Slot> slot;
  /// For a scalar that the graph chooses among others: the slot of the object that it is, or 0 for a new one.
  Size origin;
};

/// Calls `visit` on each variable that this one holds, in a fixed order. Some may be null.
void for_each_part(Variable::State& state, const std::function<void(Var&)>& visit);
Vars parts_of(Variable::State state);
/// Whether it was made during the call, and can change.
bool is_mutable(Var variable);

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
