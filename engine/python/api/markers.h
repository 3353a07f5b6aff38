#pragma once

#include <vector>

#include "engine/python/api/numpy_api.h"
#include "engine/python/api/slots.h"

namespace jitscope::python {

/// What `jitscope.mutable` and `jitscope.const` give. The interpreter lock protects the count.
class Marker {
 public:
  Marker(py::object marked, Mark kind) : value(std::move(marked)), mark(kind) { ++alive(); }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() { --alive(); }

  /// While none is, calls need not look for any.
  static bool is_any_alive() { return alive() > 0; }

  const py::object value;
  const Mark mark;

 private:
  static int64_t& alive() {
    static int64_t count = 0;
    return count;
  }
};

/// Whether it is a marker, or a short tuple, list or dict with one inside.
bool holds_marker(py::handle object);

/// A call with the values of its markers in their places.
class UnmarkedCall {
 public:
  explicit UnmarkedCall(const VectorCall& given);
  UnmarkedCall(const UnmarkedCall&) = delete;
  UnmarkedCall& operator=(const UnmarkedCall&) = delete;
  ~UnmarkedCall() = default;

  [[nodiscard]] const VectorCall& call() const { return call_; }

 private:
  py::list arguments_;
  std::vector<Mark> marks_;
  VectorCall call_;
};

}  // namespace jitscope::python
