#pragma once

#include <optional>

#include "engine/core/layout.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// All of an object that a graph takes from Python, but for its extents and its items.
struct ResultType {
  enum class Kind : uint8_t {
    array,
    scalar,
    number,  ///< A Python bool, int or float.
  };

  Kind kind = Kind::number;
  DType dtype = DType::float64;
  /// An array is dense in this order.
  Axes order;

  /// Nothing for an object that no value can stand for. An array must be new, for all that can be told.
  static std::optional<ResultType> of(PyObject* object);
  [[nodiscard]] bool describes(PyObject* object) const;
  /// The same, for an item of a container. A copy of a NaN would not be found there, since that goes by
  /// identity.
  [[nodiscard]] bool describes_item(PyObject* object) const;
  /// For an object that it describes.
  void copy_items(PyObject* object, char* destination) const;

  bool operator==(const ResultType&) const = default;
};

}  // namespace jitscope::python
