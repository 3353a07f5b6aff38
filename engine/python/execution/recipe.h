#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/python/api/slots.h"
#include "engine/python/bytecode/live_frames.h"

namespace jitscope::python {

/// How to make, at an exit of a graph, the Python objects that the program would have by then.
struct Recipe {
  /// The position of the step that makes an object.
  using Item = uint32_t;
  static constexpr Item nothing = UINT32_MAX;

  struct Step {
    enum class Kind : uint8_t {
      slot,  ///< `index` is the slot.
      constant,
      array,   ///< `index` is a root that is no input.
      view,    ///< `index` is the value, and the operand its root.
      scalar,  ///< `index` is the value.
      number,  ///< The same, as a Python bool, int or float.
      origin,  ///< The slot whose number is the value `index`, or the operand if that is 0.
      tensor,  ///< Around its operand.
      call,    ///< `object(*operands)`, for a function that runs no user code.
      tuple,
      list,
      dict,      ///< `object` is the tuple of keys.
      set,       ///< `set_of(object)`.
      cell,      ///< Empty; a store fills it, since it may hold a function that holds it.
      function,  ///< `object` is the code; then a function with its globals, and the parts of its own.
      instance,  ///< Its class, and a dict of its attributes.
      context,   ///< Its operand, called with the keywords `object`. It is entered if `index` is 1.
      method,    ///< A function and its object.
      attribute,
      cursor,  ///< `index` is the IteratorKind, as for the next.
      iterator,
    };

    Kind kind;
    uint32_t index = 0;
    std::vector<Item> operands;
    py::object object;
  };

  struct AttributeStore {
    Item owner;
    py::object name;
    Item value;
    /// `name` is a key or an index.
    bool is_item = false;
  };

  struct Frame {
    std::shared_ptr<Code> code;
    int instruction = 0;
    Item function = nothing;
    std::vector<Item> locals;
    std::vector<Item> stack;
  };

  std::vector<Step> steps;
  std::vector<AttributeStore> stores;
  /// Either the function's result, or the frames in which it carries on.
  Item result = nothing;
  std::vector<Frame> frames;

  /// Gives the object of an `array` step, where the run has not put its items on the host.
  using ArrayMaker = std::function<py::object(Item)>;

  /// The slots hold what guards fetched, and from `first_output` the graph's outputs. `memory` is the run's.
  py::object follow(const Graph& graph, char* const* memory, Slots& slots, Slot first_output,
                    LiveFrames& left, const ArrayMaker* make_array = nullptr) const;
  /// Whether the program can reach that object, and its views, only through tensors.
  [[nodiscard]] bool is_only_in_tensors(Item item) const;
};

/// As `object.__new__` makes it.
py::object blank_instance(PyObject* type);
/// A set updated with each of these in turn. The order of its items depends on that history.
py::object set_of(py::handle additions);

}  // namespace jitscope::python
