#pragma once

#include <memory>

#include "engine/python/guards.h"
#include "engine/python/without_gil.h"
#include "engine/runtime/caller.h"

namespace jitscope::python {

/// Holds the interpreter lock until the work turns out to be long.
class LockHolder : public Caller {
 public:
  explicit LockHolder(bool keeps_the_lock = false) : keeps_the_lock_(keeps_the_lock) {}

  void step_aside() final {
    if (!released_ && !keeps_the_lock_) released_ = std::make_unique<WithoutGil>();
  }
  void step_back_in() final { released_.reset(); }

 protected:
  bool wants_to_interrupt() override { return keeps_the_lock_; }

 private:
  bool keeps_the_lock_;
  std::unique_ptr<WithoutGil> released_;
};

/// The caller of a graph.
class GraphCaller final : public LockHolder {
 public:
  GraphCaller(const Guards& guards, const VectorCall& call, bool keeps_the_lock)
      : LockHolder(keeps_the_lock), guards_(guards), call_(call) {}

  /// What a signal handler raised.
  py::object exception;

 private:
  /// A loop may be waiting for a flag that a handler or another thread sets, so the guards are tried again.
  bool wants_to_interrupt() override {
    if (LockHolder::wants_to_interrupt()) return true;
    step_back_in();
    try {
      if (PyErr_CheckSignals() < 0) throw py::error_already_set();
      Slots slots(call_);
      if (first_failure(guards_.checks, slots)) return true;
    } catch (const py::error_already_set& error) {
      exception = error.value();
      return true;
    }
    step_aside();
    return false;
  }

  const Guards& guards_;
  const VectorCall& call_;
};

}  // namespace jitscope::python
