#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/graph/routine.h"
#include "engine/python/api/slots.h"
#include "engine/python/routines/result_type.h"

namespace jitscope::python {

/// What a graph expects of an object that it finds while it runs.
struct Form {
  enum class Kind : uint8_t {
    value,     ///< A scalar or a small array, which is copied to an operand.
    tuple,     ///< Of scalars, each of which is.
    instance,  ///< It stays where it is.
  };

  /// Each use of an array copies it, which must cost less than a trip to Python.
  static constexpr int64_t most_items = 256;

  Kind kind = Kind::value;
  ResultType type;
  std::vector<int64_t> shape;
  std::vector<Form> items;
  /// Holds the class of an instance.
  Slot its_class = 0;

  /// Nothing unless it is a value or a tuple.
  static std::optional<Form> of(PyObject* object);
  [[nodiscard]] bool is_array() const { return kind == Kind::value && type.kind == ResultType::Kind::array; }
  [[nodiscard]] bool describes(PyObject* object, const Slots& slots) const;
  [[nodiscard]] size_t operands() const { return kind == Kind::value ? 1 : items.size(); }
  /// For an object that it describes.
  void copy(PyObject* object, const RoutineCall& call, size_t first_operand) const;

  bool operator==(const Form&) const = default;
};

}  // namespace jitscope::python
