#pragma once

#include <array>
#include <utility>
#include <vector>

#include "engine/python/api/numpy_api.h"
#include "engine/python/api/slots.h"

namespace jitscope::python {

/// A call with each tensor replaced by its payload, inside tuples and lists too.
class Payloads {
 public:
  explicit Payloads(const VectorCall& given);
  Payloads(const Payloads&) = delete;
  Payloads& operator=(const Payloads&) = delete;
  ~Payloads();

  [[nodiscard]] const VectorCall& call() const { return call_; }
  [[nodiscard]] bool has_found_tensor() const { return has_found_tensor_; }
  /// With tensors for the arrays and scalars in it. An operand comes back as it was given.
  [[nodiscard]] py::object wrapped(py::object result, bool in_place = false, int depth = 0) const;

 private:
  py::object unwrapped(PyObject* object, int depth);

  const VectorCall& given_;
  VectorCall call_;
  /// It owns them. That also keeps NumPy from taking a payload for a temporary, and writing to it.
  std::array<PyObject*, 8> few_;
  std::vector<PyObject*> many_;
  /// The arrays inside containers, and what was given for each.
  std::vector<std::pair<py::object, py::object>> nested_;
  bool has_found_tensor_ = false;
};

/// The arguments of a call by tuple and dict, as vectorcall would pass them.
class FlatCall {
 public:
  /// `keywords` may be null.
  FlatCall(PyObject* callable, PyObject* positional, PyObject* keywords);
  FlatCall(const FlatCall&) = delete;
  FlatCall& operator=(const FlatCall&) = delete;
  ~FlatCall() = default;

  [[nodiscard]] const VectorCall& call() const { return call_; }

 private:
  std::vector<PyObject*> arguments_;
  py::object names_;
  VectorCall call_;
};

inline bool is_list_or_tuple(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

}  // namespace jitscope::python
