#pragma once

#include <Python.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/core/device.h"
#include "engine/core/math_rules.h"
#include "engine/core/precision.h"

namespace jitscope::python {

/// What `jitscope.mutable` or `jitscope.const` said of an argument. The floats in the item of a loop vary
/// too, but its integers are often shapes, which must be known.
enum class Mark : uint8_t { none, varies, varies_in_length, constant, item_of_a_loop };

/// The mixed precision in force.
struct Mixing {
  Precision precision = Precision::keep;
  /// It holds for ops on NumPy arrays too, not only for those on tensors. With `keep`, it will once an
  /// `autocast` block begins.
  bool covers_arrays = false;

  [[nodiscard]] Py_ssize_t code() const {
    return 2 * static_cast<Py_ssize_t>(precision) + (covers_arrays ? 1 : 0);
  }
  bool operator==(const Mixing&) const = default;
};

struct LiveFrame;

/// A call as the vectorcall protocol passes it. Keyword values follow the positional ones.
struct VectorCall {
  PyObject* callable;
  PyObject* const* arguments;
  size_t positional;
  PyObject* keyword_names;      ///< May be null.
  const Mark* marks = nullptr;  ///< One for each argument, or null.
  Mixing mixing;
  Device device;
  Math math = Math::exact;
  /// Set if it goes on from the middle of these frames, whose objects are then the arguments.
  const std::vector<LiveFrame>* frames = nullptr;
  /// For the entries of a loop: a hash of where its frame stands, and of which locals are set.
  uint64_t place = 0;
  /// A graph that is still running then leaves at the head of a loop.
  int64_t deadline_ns = INT64_MAX;

  [[nodiscard]] size_t keywords() const {
    return keyword_names == nullptr ? 0 : PyTuple_GET_SIZE(keyword_names);
  }
  [[nodiscard]] size_t size() const { return positional + keywords(); }
  /// What guards compare first, with the keywords.
  [[nodiscard]] uint64_t shape_code() const {
    return (positional << 16 | device.code() << 4 | static_cast<int>(math) << 3 | mixing.code()) ^ place;
  }
};

using Slot = uint32_t;

/// The objects that one call reaches: the callable, the arguments, then whatever guards fetch or results
/// build.
class Slots {
 public:
  explicit Slots(const VectorCall& call)
      : call_(call), size_(static_cast<Slot>(call.size() + 1)), borrowed_(size_) {
    first_[0] = call.callable;
    const size_t near = std::min<size_t>(size_, first_.size());
    for (size_t slot = 1; slot < near; ++slot) first_[slot] = call.arguments[slot - 1];
    if (near < size_) [[unlikely]] {
      rest_.assign(call.arguments + near - 1, call.arguments + size_ - 1);
    }
  }
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots() { forget_fetched(); }

  [[nodiscard]] const VectorCall& call() const { return call_; }
  [[nodiscard]] Slot size() const { return size_; }
  PyObject* operator[](Slot slot) const {
    return slot < first_.size() ? first_[slot] : rest_[slot - first_.size()];
  }

  /// Takes over the reference.
  void append(PyObject* object) {
    if (size_ < first_.size()) {
      first_[size_] = object;
    } else {
      append_to_rest(object);
    }
    ++size_;
  }

  /// Takes over the reference. Only for what a guard has fetched.
  void replace(Slot slot, PyObject* object) {
    PyObject* old = std::exchange(slot < first_.size() ? first_[slot] : rest_[slot - first_.size()], object);
    Py_DECREF(old);
  }

  void truncate(Slot size) {
    while (size_ > size) Py_DECREF((*this)[--size_]);
  }
  void forget_fetched() { truncate(borrowed_); }

 private:
  [[gnu::noinline]] void append_to_rest(PyObject* object) {
    rest_.resize(size_ - first_.size());
    rest_.push_back(object);
  }

  const VectorCall& call_;
  std::array<PyObject*, 64> first_;
  std::vector<PyObject*> rest_;
  Slot size_;
  Slot borrowed_;
};

}  // namespace jitscope::python
